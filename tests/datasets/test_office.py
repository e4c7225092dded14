import pytest

from fdd_jax.datasets.office import read_office
from fdd_jax.errors import UserError


@pytest.mark.parametrize(("domain", "count"), [("amazon", 2817), ("dslr", 498), ("webcam", 795)])
def test_office31_has_its_published_sizes(shared, monkeypatch, domain, count):
    monkeypatch.setenv("FDD_DATA_DIR", str(shared / "data"))
    data = read_office(f"office31/{domain}")
    assert (data.name, len(data), len(set(data.labels))) == (f"office31/{domain}", count, 31)


@pytest.mark.parametrize(
    ("domain", "listed", "folder"),
    [
        ("real_world", "Real_World", "OfficeHomeDataset_10072016/Real World"),
        ("real_world", "Real_World", "office_home/RealWorld"),
        ("real_world", "Real_World", "office-home/images/Real_World"),
        ("art", "Art", "office_home/OfficeHomeDataset_10072016/Art"),
    ],
)
def test_office_home_is_found_as_shipped(shared, tmp_path, monkeypatch, domain, listed, folder):
    lines = (shared / f"data/image_lists/tllib/office-home/{listed}.txt").read_text().splitlines()
    items = sorted(line.split()[0].removeprefix(f"{listed}/") for line in lines[::14])
    for item in items:
        (tmp_path / folder / item).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / folder / item).write_bytes(b"not decoded yet")
    monkeypatch.setenv("FDD_DATA_DIR", str(tmp_path))
    data = read_office(f"office_home/{domain}")
    assert data.items == items
    assert list(data.labels) == [item.split("/")[0] for item in items]
    assert len(set(data.labels)) == 65


def test_a_missing_set_says_where_to_get_it_and_put_it(tmp_path, monkeypatch):
    monkeypatch.setenv("FDD_DATA_DIR", str(tmp_path / "absent"))
    with pytest.raises(UserError, match=r"hemanthdv\.org.*absent/office_home"):
        read_office("office_home/art")


def test_a_misspelled_domain_gets_the_nearest():
    with pytest.raises(UserError, match="Did you mean office31/webcam"):
        read_office("office31/webcan")
