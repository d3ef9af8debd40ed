import sys

from drone_runner.cli import main

sys.exit(main())
