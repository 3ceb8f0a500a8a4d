import sys

import pytest

from vidfilter.errors import VidfilterError
from vidfilter.workers.cluster import ClusterPool
from vidfilter.workers.tasks import Limits


def test_without_dask_it_names_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(VidfilterError, match=r'pip install --prefer-binary "\.\[cluster\]"'):
        ClusterPool("", None, Limits(), [])
