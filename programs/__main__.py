"""`python -m tapm.programs` is `tapm`, for batch scripts, which cannot count on the PATH."""

import sys

del sys.path[0]  # or files in the working directory could stand in for libraries

from .cli import main  # noqa: E402

sys.exit(main())
