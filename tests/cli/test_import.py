"""`assaycast import`."""

import pytest

from app.cli import main
from app.cli.options import FileOptions
from app.service.errors import Refusal
from app.service.streams.settings import parse_settings
from tests.harness import as_csv, ok, simulated_samples


def test_import_declares_loads_and_repeats_without_change(api, tmp_path):
    file = tmp_path / "shifts.csv"
    rows = (
        f"{day}.03.2026 {time};{day},{hour}5;Kim"
        for day in range(13, 20)
        for hour, time in enumerate(("05:52", "14:06", "22:01"))
    )
    file.write_text("\n".join(["Zeit;CaO;Prüfer", *rows]), encoding="cp1252")
    command = ["import", file, "--stream", "shifts", "--create", "--timezone", "Europe/Berlin"]

    assert "Nothing was stored. It would be: 21 stored" in api.site.run(*command, "--dry-run").stdout
    assert api.get("/streams/shifts").status_code == 404
    first = api.site.run(*command)
    assert "21 stored" in first.stdout
    assert all(said in first.stderr for said in ("interval: PT8H", "anchor: 06:00", "Not used: Prüfer"))
    assert (
        ok(api.get("/predict?stream=shifts"))[0].items()
        >= {"time": "2026-03-20T05:00:00Z", "last_value": 19.25}.items()
    )
    assert "Revision 2: 0 stored, 21 unchanged" in api.site.run(*command).stdout

    other = api.site.run(*command, "--horizon", 3, check=False)
    assert (other.returncode, "exists, with other horizon" in other.stderr) == (1, True)


def test_a_bad_file_is_refused_by_row_and_declares_nothing(api, tmp_path):
    file = tmp_path / "lab.csv"
    samples = simulated_samples(20, names=["CaO"])
    file.write_text(as_csv(samples) + f"{samples[0]['time']},99\n")
    assert "Add --create" in api.site.run("import", file, "--stream", "bad", check=False).stderr
    refused = api.site.run("import", file, "--stream", "bad", "--create", check=False)
    assert refused.returncode == 1
    assert "22" in refused.stderr
    assert "Traceback" not in refused.stderr
    assert api.get("/streams/bad").status_code == 404


def test_a_timezone_is_checked_though_the_stream_exists(tmp_path):
    (tmp_path / "lab.csv").write_text("time,CaO\n2026-03-01 08:00,11\n")
    (tmp_path / "stream.json").write_text('{"timezone": 8}')
    declared = parse_settings({"variables": [{"name": "CaO"}]})
    with pytest.raises(Refusal, match=r"^timezone: "):
        FileOptions(settings=tmp_path / "stream.json").read(tmp_path / "lab.csv", declared)


@pytest.mark.parametrize(
    ("arguments", "said"),
    [(["create", "--stream", "kiln/2"], "must fit in a URL"), (["revoke", "m\udcfchle"], "can't encode")],
)
def test_a_name_that_cannot_be_gets_an_error_and_no_traceback(arguments, said, tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("ASSAYCAST_DATABASE_URL", f"sqlite:///{tmp_path}/assaycast.db")
    monkeypatch.setattr("sys.argv", ["assaycast", "keys", *arguments])
    with pytest.raises(SystemExit, match="1"):
        main()
    assert said in capsys.readouterr().err
