"""What JupyterHub starts for each student, under that student's account. See hub/jupyterhub_config.py."""

import os
import shutil
from pathlib import Path

from course.classroom.lab import DEFAULT_FOLDER, jupyter_environment
from course.classroom.workfolder import fill


def serve_student() -> None:
    """Give the student the notebooks and the compiled kernels, then become their Jupyter server.

    The kernels are copied because numba ignores a cache that it cannot write to, and a cache that everyone
    could write to would let one student run code as another.
    """
    from jupyterhub.singleuser import main

    folder = Path(DEFAULT_FOLDER).expanduser()
    fill(folder)
    cache = Path.home() / ".cache" / "convnet-course-kernels"
    shutil.copytree(os.environ["COURSE_HUB_KERNELS"], cache, dirs_exist_ok=True)
    os.environ.update(jupyter_environment(), NUMBA_CACHE_DIR=str(cache))
    main()


if __name__ == "__main__":
    serve_student()
