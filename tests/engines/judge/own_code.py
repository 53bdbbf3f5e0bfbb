"""Stands in for the config classes that --trust-remote-code would load from some models."""

import json

import transformers


class _Block(dict):
    """Has its keys as attributes too, and can still be written as JSON."""

    def __getattr__(self, name):
        if name not in self:
            raise AttributeError(name)
        return self[name]


class MimoConfig(transformers.Qwen2Config):
    model_type = "mimo"


class MimoV2FlashConfig(transformers.PretrainedConfig):
    model_type = "mimo_v2_flash"


class DeciLmConfig(transformers.LlamaConfig):
    model_type = "nemotron-nas"

    def __init__(self, block_configs=(), **fields):
        super().__init__(**{key: value for key, value in fields.items() if value is not None})
        self.block_configs = json.loads(json.dumps(block_configs), object_hook=_Block)


def register():
    from transformers.models.auto.configuration_auto import CONFIG_MAPPING

    for config in (MimoConfig, MimoV2FlashConfig, DeciLmConfig):
        CONFIG_MAPPING._extra_content[config.model_type] = config
