import subprocess
import sys

import pytest

from fdd_jax.config import load_config, to_yaml
from fdd_jax.config.files import SHIPPED
from fdd_jax.errors import UserError


@pytest.mark.parametrize(
    "path", sorted(SHIPPED.rglob("*.yaml")), ids=lambda path: f"{path.parent.name}/{path.stem}"
)
def test_a_resolved_config_reads_back_the_same(path, tmp_path):
    config = load_config(path, ["source=a ${b}", "target=007", "label=no", "method=jeffreys"])
    (tmp_path / "config.yaml").write_text(to_yaml(config))
    assert load_config(tmp_path / "config.yaml") == config
    assert (config.source, config.target, config.label) == ("a ${b}", "007", "no")


def test_each_method_gets_the_papers_weight_unless_overridden(tmp_path):
    assert load_config("paper/office31").eta == 5.75
    assert load_config("paper/office31", ["method=chi2"]).eta == 1.75
    assert load_config("paper/office31", ["eta=2", "method=chi2"]).eta == 2
    assert load_config("paper/office_home", ["method=jeffreys_shared"]).gammas == (3, 1)
    (tmp_path / "mine.yaml").write_text(
        "base: paper/office31\nmethod: chi2\neta: 9\noptimizer: {learning_rate: 1e-3}"
    )
    mine = load_config(tmp_path / "mine.yaml")
    assert (mine.eta, mine.optimizer.learning_rate, mine.optimizer.backbone_rate) == (9, 0.001, 0.1)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_configs_as_windows_saves_them(tmp_path, encoding):
    (tmp_path / "c.yaml").write_bytes("source: C:\\données\r\n\r\ntarget: b\r\nsteps: 7\r\n".encode(encoding))
    config = load_config(tmp_path / "c.yaml")
    assert (config.source, config.steps) == ("C:\\données", 7)


@pytest.mark.parametrize(
    "override, message",
    [
        ("stpes=3", "Unknown key stpes. The nearest valid one is steps"),
        ("learning_rate=0.1", "nearest valid one is optimizer.learning_rate"),
        ("optimizer.learning_rate=-1", "optimizer.learning_rate=-1 .* greater than 0"),
        ("optimizer.learning_rate=0,1", "optimizer.learning_rate='0,1' .* number"),
        ("steps=many", "steps='many' .* integer"),
        ("eta=.nan", "eta=nan"),
        ("method=jefreys", "nearest is jeffreys"),
        ("ignore_columns=a", "write a list"),
        ("steps", "key=value"),
    ],
)
def test_a_bad_setting_is_named(override, message):
    with pytest.raises(UserError, match=message):
        load_config("quickstart", [override])


@pytest.mark.parametrize(
    "text, message",
    [
        ("a: [", "not valid YAML"),
        ("- 1", "key: value"),
        ("", "source is missing"),
        ("base: c.yaml", "own base"),
        ("steps: 1\nsteps: 2", "duplicate"),
    ],
)
def test_a_bad_file_is_named(tmp_path, text, message):
    (tmp_path / "c.yaml").write_text(text)
    with pytest.raises(UserError, match=message):
        load_config(tmp_path / "c.yaml")


def test_a_config_error_is_one_line_and_does_not_wait_for_jax():
    code = "import sys; sys.modules['jax'] = None; from fdd_jax.cli.main import main; main()"
    done = subprocess.run(
        [sys.executable, "-c", code, "train", "--config", "quikstart"], capture_output=True, text=True
    )
    assert done.returncode == 2
    assert done.stderr == "fdd: quikstart is neither a file nor a shipped name. The nearest is quickstart.\n"


@pytest.mark.parametrize(
    "path", sorted(SHIPPED.rglob("*.yaml")), ids=lambda path: f"{path.parent.name}/{path.stem}"
)
def test_shared_jeffreys_gets_unequal_weights_from_every_config(path):
    first, second = load_config(path, ["method=jeffreys_shared", "source=a", "target=b"]).gammas
    assert first != second
