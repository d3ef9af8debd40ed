"""The route planner: before a lote, a VLM looks at a map and sends blocked legs round."""

from drone_lab.planner.plan import plan_route

__all__ = ["plan_route"]
