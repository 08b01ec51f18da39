"""Running commands: `howhard` in this process, and others in their own."""

import signal
import subprocess
import sys
from unittest.mock import patch

import pytest

from howhard.cli import main
from howhard.paths import BUNDLED


def howhard(*words):
    """The exit status, or the message of an error."""
    with patch.object(sys, "argv", ["howhard", *map(str, words)]), pytest.raises(SystemExit) as exit:
        main()
    return exit.value.code


def heed_ctrl_c():
    """For `preexec_fn`: a job that a script starts in the background ignores Ctrl-C, and so would its children."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)


def benchmark(name, *words):
    """Run a script of the folder benchmarks, as the docs say to."""
    subprocess.run([sys.executable, "-m", f"benchmarks.{name}", *words], cwd=BUNDLED, check=True)
