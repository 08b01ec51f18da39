"""The `howhard` command, run in this process."""

import signal
import sys
from unittest.mock import patch

import pytest

from howhard.cli import main


def howhard(*words):
    """The exit status, or the message of an error."""
    with patch.object(sys, "argv", ["howhard", *map(str, words)]), pytest.raises(SystemExit) as exit:
        main()
    return exit.value.code


def heed_ctrl_c():
    """For `preexec_fn`: a job that a script starts in the background ignores Ctrl-C, and so would its children."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)
