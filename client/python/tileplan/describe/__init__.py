"""`python -m tileplan.describe` has the user's own vLLM describe a model of an unknown type.

`faked` lets vLLM import with no GPU, `build` has it build a model with no memory behind it, and
`weights`, `formats` and `caches` read the result. tileplan's own tests use them too.
"""
