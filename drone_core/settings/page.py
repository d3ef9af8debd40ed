"""Writes docs/settings.md from the declarations."""

from drone_core.settings import Settings, declarations

INTRODUCTION = """\
# Settings

Change one with `--set NAME=VALUE`, in a `dronelab.yaml` in the folder that you work from, under
`settings:` in an [experiment](experiments.md), or as a ROS parameter of the same name. The command
line wins over `dronelab.yaml`, and both over the experiment.

```yaml
# dronelab.yaml
flight.cruise_speed: 4
airsim: {host: 192.168.1.20}
report.language: es    # as --lang does. It is no part of a run or an experiment
```
"""


def settings_page() -> str:
    declared, lines = dict(declarations()), [INTRODUCTION]
    for section, values in Settings():
        lines += [f"## {section}\n\n{values.__doc__}\n"]
        if not type(values).model_fields:
            continue
        lines += ["| Name | Default | Range | Meaning |", "|---|---|---|---|"]
        for key, value in values:
            field = declared[f"{section}.{key}"]
            default = str(value).lower() if isinstance(value, bool) else value
            cells = [
                f"`{section}.{key}`",
                f"`{default}` {field.unit}".strip() if default != "" else "",
                field.choices
                or (field.bounds and "{:.10g} to {:.10g}".format(*field.bounds))
                or "",
                field.meaning,
            ]
            lines.append(f"| {' | '.join(cells)} |")
        lines.append("")
    return "\n".join(lines)


if __name__ == "__main__":
    print(settings_page(), end="")
