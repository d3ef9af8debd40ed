from drone_core.settings.section import Section, setting


class MapperSettings(Section):
    """The mapper arm."""

    voxel_m: float = setting(1.0, "Side of a cell of its map", "m", (0.25, 4))
