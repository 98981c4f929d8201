"""`python -m course`."""

import sys

from course.classroom.cli import main

sys.exit(main())
