def pytest_configure(config):
    """With `-n`, keep each file on one worker: the cells of a notebook share a kernel and run in order."""
    if config.getoption("dist", "no") == "load":
        config.option.dist = "loadfile"
