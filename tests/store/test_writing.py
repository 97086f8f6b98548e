"""Arrays go straight to their file, and all or nothing."""

import resource
import tracemalloc

import numpy as np
import pytest

from tapm.store.files import write_arrays

LARGE = {"steps/pictures": np.ones(2**26, np.uint8), "kind": np.array("counts")}


def test_a_checkpoint_is_not_built_in_memory_first(tmp_path):
    tracemalloc.start()
    write_arrays(tmp_path / "a.npz", LARGE)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 2**26 / 1.5
    with np.load(tmp_path / "a.npz") as file:
        assert file["kind"] == "counts" and file["steps/pictures"].sum() == 2**26


@pytest.mark.filterwarnings("error")
def test_a_write_that_fails_halfway_leaves_the_old_file(tmp_path):
    write_arrays(path := tmp_path / "a.npz", {"x": np.arange(3)})
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (2**25, limits[1]))
    try:
        with pytest.raises(OSError, match=r"a\.npz"):
            write_arrays(path, LARGE)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert list(tmp_path.iterdir()) == [path] and np.load(path)["x"].tolist() == [0, 1, 2]
