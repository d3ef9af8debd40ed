"""Every table of a lote or a study."""
