from urllib.parse import urlsplit

from pydantic import field_validator

from drone_core.settings.section import Section, setting


class VlmSettings(Section):
    """The vision-language model, behind an OpenAI-compatible server."""

    url: str = setting("http://127.0.0.1:11434/v1", "Base address of the server")
    model: str = setting("ministral-3:3b", "Name of the model there")
    temperature: float = setting(0.0, "Of every question, in flight and on the bench", "", (0, 2))
    logprobs: bool = setting(True, "Ask for the probability of each option")
    timeout_s: float = setting(15.0, "Wait for a strategic answer", "s", (0.05, 3600))
    scan_timeout_s: float = setting(20.0, "Wait for a scan's answer", "s", (0.05, 3600))
    ground_timeout_s: float = setting(60.0, "Wait for any other answer", "s", (0.05, 3600))
    load_timeout_s: float = setting(300.0, "Wait for the model to load", "s", (0.05, 3600))
    preflight_scan: bool = setting(False, "Before `fly`, look round and warn of a blocked start")

    @field_validator("url")
    @classmethod
    def _web_address(cls, url: str) -> str:
        parts = urlsplit(url.strip())
        if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
            raise ValueError("expected an address such as http://127.0.0.1:8080/v1")
        if parts.username or parts.query:
            raise ValueError("every run stores this address, so put keys in DRONELAB_VLM_KEY")
        return parts._replace(path=parts.path.rstrip("/") or "/v1").geturl()
