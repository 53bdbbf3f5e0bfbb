"""Entry points through which a running vLLM or SGLang takes its Triton configs from the service.

Engines load every installed plugin, so these do nothing unless TILEPLAN_SERVER is set.
"""
