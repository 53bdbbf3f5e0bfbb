"""Has the user's own vLLM describe a model that tileplan does not know: `python -m tileplan.describe`.

`faked` lets vLLM import with no GPU, `build` has it build a model with no memory behind it, and
`weights`, `formats` and `caches` read the result. tileplan's own tests use them too.
"""
