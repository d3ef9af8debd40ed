from importlib.metadata import distribution
from pathlib import Path

from packaging.specifiers import SpecifierSet

REQUIREMENTS = Path(__file__).parents[1] / "requirements"


def test_every_pin_installs_on_the_oldest_python_that_we_promise():
    """Debian 12 has 3.11.2."""
    pins = (REQUIREMENTS / "base.txt").read_text() + (REQUIREMENTS / "dev.txt").read_text()
    names = [line.partition("==")[0].partition("[")[0] for line in pins.split() if "==" in line]
    needs = {name: distribution(name).metadata.get("Requires-Python", "") for name in names}
    assert len(needs) > 100
    assert not {name: need for name, need in needs.items() if "3.11.0" not in SpecifierSet(need)}
