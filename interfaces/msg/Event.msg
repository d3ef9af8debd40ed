# Something that the agent decided or noticed. docs/formats.md lists the kinds and their labels.
string kind
string label
uint32 query_id   # 0 if no query is involved
float64[3] point  # NED m; NaN if it has no place
