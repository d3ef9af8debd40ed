from drone_core.settings.section import Section, setting


class JudgeSettings(Section):
    """The slow loop: who judges free space, and how late the answer comes."""

    source: str = setting("depth", "depth, motion, segmentation, vlm, off or FILE.py:CLASS")
    depth_model: str = setting("", "compact, a hub name or a folder; empty follows the simulator")
    segmentation_model: str = setting(
        "nvidia/segformer-b0-finetuned-ade-512-512", "A hub name or a folder"
    )
    open_classes: str = setting(
        "sky,road,sidewalk,path,grass,field,earth,terrain,sand,water,sea,river",
        "Classes of that model which count as free",
    )
    free_m: float = setting(15.0, "Depth at which a cell counts as free", "m", (1, 80))
    depth_delay_s: float = setting(0.12, "Modelled delay of a depth answer", "s", (0, 30))
    vlm_delay_s: float = setting(0.9, "Modelled delay of a VLM answer", "s", (0, 30))
    delay_spread: float = setting(0.3, "Log-normal spread of those delays", "", (0, 2))
