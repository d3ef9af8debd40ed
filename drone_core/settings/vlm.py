from drone_core.settings.section import Section, setting


class VlmSettings(Section):
    """The vision-language model, behind an OpenAI-compatible server."""

    url: str = setting("http://127.0.0.1:11434/v1", "Base address of the server")
    model: str = setting("lfm2.5-vl-1.6b:q4km-ctx8k", "Name of the model there")
