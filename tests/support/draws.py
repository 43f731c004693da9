"""Compares what ops draw with what a reference draws. Every seed is fixed."""

from collections import Counter

import pytest
import torch
from PIL import Image
from scipy import stats

from support.oracle import folder_of, to_torchvision

COUNT = 3000
LEAST_P_VALUE = 0.001


def draws(tmp_path, transform, size=(90, 60), count=COUNT):
    Image.new("L", size).save(tmp_path / "a.png")
    data = folder_of(tmp_path, transform)
    return [data.explain(0, epoch=epoch)["ops"] for epoch in range(count)]


def both(tmp_path, op, size=(90, 60)):
    torch.manual_seed(0)
    theirs, image = to_torchvision(op.description), Image.new("RGB", size)
    ours = [drawn for (drawn,) in draws(tmp_path, [op], size)]
    return ours, [theirs.make_params([image]) for _ in range(COUNT)]


def assert_alike(ours, theirs, names):
    for our_name, their_name in names.items():
        values = [d[our_name] for d in ours], [d[their_name] for d in theirs]
        assert stats.ks_2samp(*values, method="asymp").pvalue > LEAST_P_VALUE, our_name
        assert len(set(values[1])) > 3 or set(values[0]) == set(values[1])


def assert_shares(values, weights):
    counts = Counter(values)
    assert len(counts) == len(weights)
    expected = [len(values) * weight / sum(weights) for weight in weights]
    assert stats.chisquare([counts[key] for key in sorted(counts)], expected).pvalue > LEAST_P_VALUE


BOX = {name: name for name in ["top", "left", "height", "width"]}


def assert_same_shares(ours, theirs):
    assert set(ours) == set(theirs) and len(ours) == pytest.approx(len(theirs), rel=0.04)
    table = [[counts[key] for key in set(ours)] for counts in map(Counter, (ours, theirs))]
    assert stats.chi2_contingency(table).pvalue > LEAST_P_VALUE
