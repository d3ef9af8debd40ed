"""Every tunable. Validation, ROS parameters, `--set` and the settings page all come from here."""

from collections.abc import Iterator, Mapping
from typing import Any

from drone_core.errors import InputError
from drone_core.files.documents import Document, suggest, validate
from drone_core.settings.airsim import AirSimSettings
from drone_core.settings.arms import PARAMETERS, ArmParameters, ArmSettings
from drone_core.settings.embedded import EmbeddedSettings
from drone_core.settings.flight import FlightSettings
from drone_core.settings.flow import FlowSettings
from drone_core.settings.judge import JudgeSettings
from drone_core.settings.mapper import MapperSettings
from drone_core.settings.memory import MemorySettings
from drone_core.settings.plan import PlanSettings
from drone_core.settings.run import RunSettings
from drone_core.settings.section import Declaration
from drone_core.settings.simulator import (
    SHIPPED_FACTS,
    SIMULATOR_SECTIONS,
    SimulatorFacts,
    VehicleSettings,
)
from drone_core.settings.vlm import VlmSettings


class Settings(Document):
    run: RunSettings = RunSettings()
    simulator: SimulatorFacts = SimulatorFacts()
    vehicle: VehicleSettings = VehicleSettings()
    embedded: EmbeddedSettings = EmbeddedSettings()
    airsim: AirSimSettings = AirSimSettings()
    flow: FlowSettings = FlowSettings()
    memory: MemorySettings = MemorySettings()
    judge: JudgeSettings = JudgeSettings()
    vlm: VlmSettings = VlmSettings()
    plan: PlanSettings = PlanSettings()
    flight: FlightSettings = FlightSettings()
    arms: ArmSettings = ArmSettings()
    mapper: MapperSettings = MapperSettings()
    arm: ArmParameters = ArmParameters()

    def flat(self) -> dict[str, Any]:
        """Every value under its dotted name, such as flight.cruise_speed."""
        return flatten(self.model_dump())

    def differences(self, other: "Settings") -> dict[str, Any]:
        """The values here that are not the other's."""
        theirs = other.flat()
        return {name: value for name, value in self.flat().items() if value != theirs.get(name)}

    def changed(self, values: Mapping[str, Any], origin: str = "settings") -> "Settings":
        """A copy with some values replaced. Names are dotted or nested; numbers may be text."""
        data, known = self.model_dump(), self.flat()
        values = flatten(values)
        if (sim := str(values.get("run.sim", self.run.sim))) != self.run.sim:
            data["simulator"] = SHIPPED_FACTS.get(sim, SimulatorFacts()).model_dump()
        for name, value in values.items():
            if name not in known and not name.startswith(PARAMETERS):
                close = suggest(name, list(known))
                hint = close if close.endswith("?") else "see docs/settings.md"
                raise InputError(f"{origin}: unknown setting '{name}'; {hint}")
            section, key = name.split(".", 1)
            bare_off = value is False and section != "arm" and isinstance(known[name], str)
            data[section][key] = "off" if bare_off else value  # which YAML reads as false
        return validate(data, Settings, origin)

    def without_parameters(self) -> "Settings":
        return self.model_copy(update={"arm": ArmParameters()})

    def in_effect(self) -> dict[str, Any]:
        """The values that shape a flight with these settings."""
        idle = ["simulator.", *self.idle_sections]
        if self.plan.mode == "off":
            idle.append("plan.")
        values = {n: v for n, v in comparable(self.flat()).items() if not n.startswith((*idle,))}
        return values | {"plan.mode": self.plan.mode, "judge.depth_model": self.depth_model}

    @property
    def idle_sections(self) -> list[str]:
        """How the names of other simulators' settings begin."""
        return [f"{name}." for name in SIMULATOR_SECTIONS if name != self.simulator.section]

    @property
    def wall_clock(self) -> bool:
        """Whether the run keeps to real time, and so cannot wait for anything."""
        return self.run.realtime or self.simulator.wall_clock

    @property
    def depth_model(self) -> str:
        """The network behind the `depth` source: the user's choice, else the simulator's own."""
        return self.judge.depth_model or self.simulator.depth_model


_PLUMBING = {
    *("airsim.host", "airsim.port", "airsim.restart_command", "vlm.url"),
    *("airsim.wait_s", "airsim.call_timeout_s", "airsim.capture_timeout_s", "run.stall_s"),
    *("run.attempts", "airsim.level_match", "vlm.preflight_scan", "vlm.load_timeout_s"),
    *("run.record_frames", "airsim.follow_camera", "airsim.settle_s"),
}


def comparable(values: Mapping[str, Any]) -> dict[str, Any]:
    """Leaves out what changes no flight: addresses, waits, checks, and what is recorded."""
    return {name: value for name, value in values.items() if name not in _PLUMBING}


def declarations() -> Iterator[tuple[str, Declaration]]:
    for section, values in Settings():
        for key, field in type(values).model_fields.items():
            yield f"{section}.{key}", Declaration.of(field)


def flatten(values: Mapping[str, Any]) -> dict[str, Any]:
    flat = {}
    for name, value in values.items():
        inner = value.items() if isinstance(value, Mapping) else [(None, value)]
        for key, leaf in inner:
            flat[(f"{name}.{key}" if key else str(name)).strip().lower()] = leaf
    return flat
