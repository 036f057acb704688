import pytest

from oddwatch.errors import ModelError
from oddwatch.jobs.model import load
from oddwatch.live.shelf import MISSING_S, ModelShelf
from support.service import stock


def test_a_deleted_bundle_goes_on_for_a_while_in_case_it_is_being_replaced(tmp_path, cases_bundle):
    now_s = 0
    stock(tmp_path, gate=cases_bundle)
    shelf = ModelShelf(tmp_path / "models", load, clock=lambda: now_s)
    model, _ = shelf.loaded("gate")
    (tmp_path / "models/gate.oddwatch").unlink()
    assert shelf.loaded("gate")[0] is model
    now_s = MISSING_S + 1
    with pytest.raises(ModelError, match="no model named 'gate'"):
        shelf.loaded("gate")


def test_a_name_cannot_lead_out_of_the_store(tmp_path, cases_bundle):
    stock(tmp_path, outside=cases_bundle)
    shelf = ModelShelf(tmp_path / "models/inner", load)
    for name in "../outside", str(tmp_path / "models/outside"):
        with pytest.raises(ModelError, match="no model named"):
            shelf.loaded(name)
