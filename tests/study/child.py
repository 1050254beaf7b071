"""What a process started by a test runs."""

import io
import resource
import sys

from ltlab.cli import main


def run_command(arguments, file_limit):
    if file_limit:
        resource.setrlimit(resource.RLIMIT_FSIZE, (file_limit, file_limit))
    sys.argv = ["ltlab", *arguments]
    sys.stdout = sys.stderr = (
        io.StringIO()
    )  # Captured output is a file, which the limit would break.
    main()
