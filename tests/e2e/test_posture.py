"""What `posture` tells others about isolation, and what it finds open on the host."""

import pytest

from harness import build, section, wait_for

SECRETS = {"m_key": "0x5ec2e7aa11223344", "sm_key": "0x5ec2e7bb11223344",
           "sa_key": "0x5ec2e7cc11223344", "m_key_protection_level": 2}


def neutral(manager, exit=0):
    return manager.ibtenant("posture", "--neutral", exit=exit).json


def tenants_by_key(result):
    """ai-cloud-validation fails a key with two tenants, and the default key with any."""
    assert result["success"] and result["partitions_checked"] == len(result["partitions"])
    tenants = {}
    for partition in result["partitions"]:
        tenants.setdefault(int(partition["partition_key"], 0), set()).add(partition["tenant_id"])
    return tenants


def check(lab, name):
    checks = lab.ibtenant("posture", "--json", exit=(0, 1)).json["checks"]
    return next(check for check in checks if check["id"] == name)


def test_tenants_that_share_only_a_service_have_a_key_each(lab):
    assert tenants_by_key(neutral(lab)) == {0x10: {"acme"}, 0x20: {"bank"}}


@pytest.mark.parametrize("pkey, members", [(0x7fff, {"full": ["ALL"]}),
                                           (0x300, {"full": ["a1"], "limited": ["b1"]})])
def test_a_key_that_joins_tenants_is_listed_for_each(lab, pkey, members):
    lab.apply({"open.conf": section("partition", "open", pkey=pkey, bridges=["acme", "bank"],
                                    **members)})
    assert lab.reach("a1", "b1")
    assert tenants_by_key(neutral(lab)) == {0x10: {"acme"}, 0x20: {"bank"}, pkey: {"acme", "bank"}}


def test_a_standby_vouches_for_nothing(lab):
    standby = lab.standby()
    wait_for(lambda: standby.status()["generation"], "the standby's first policy")
    result = neutral(standby, exit=1)
    assert not result["success"] and "not master" in result["error"]
    assert result["keys"]["p_key"]["configured"] is None
    assert "NOT CONFIRMED" in standby.ibtenant("posture", exit=1).stdout
    assert "the fabric was not read" in standby.ibtenant("why", "a1", "b1", exit=1).stdout
    assert standby.ibtenant("show", "quarantine", exit=2).stdout.startswith("Cannot tell")


def test_an_unconfirmed_port_is_no_success(lab):
    with lab.shim.fault("drop", "Set", "PKeyTable", target="b1:mlx5_0"):
        lab.apply({"tenants.d/bank.conf": None}, exit=1)
        assert "did not read back as decided" in neutral(lab, exit=1)["error"]
    wait_for(lambda: neutral(lab, exit=(0, 1))["success"], "the revocation")


def test_every_folder_on_the_way_to_a_policy_file_counts(lab):
    for name in "policy/empty.d", "links", "far/near":
        (lab.root / name).mkdir(parents=True)
    (lab.policy / "storage.conf").rename(lab.root / "far/near/storage.conf")
    (lab.root / "links/current").symlink_to(lab.root / "far/near")
    (lab.policy / "storage.conf").symlink_to("../links/current/storage.conf")
    for name, mode in [("policy/tenants.d", 0o777), ("policy/empty.d", 0o1777), (".", 0o777),
                       ("links", 0o777), ("far", 0o777), ("state/policy", 0o777)]:
        assert check(lab, "permissions")["result"] == "pass"
        folder = lab.root / name
        was = folder.stat().st_mode
        folder.chmod(mode)
        assert f"/{folder.name} (mode 777" in check(lab, "permissions")["detail"]
        folder.chmod(was)


def test_a_private_folder_keeps_guid2mkey_private(make_lab):
    lab = make_lab(opensm_options=SECRETS)
    for name, mode in ("opensm.conf", 0o600), ("opensm.log", 0o600), ("guid2mkey", 0o644):
        (lab.folder / name).chmod(mode)
    lab.folder.chmod(0o755)
    assert "guid2mkey (mode 644" in check(lab, "permissions")["detail"]
    lab.folder.chmod(0o700)
    assert check(lab, "permissions")["result"] == "pass"


def test_keys_in_the_standard_output_and_syslog_are_found(make_lab):
    lab = make_lab(opensm_options=SECRETS)
    output = lab.folder / "output.log"
    assert SECRETS["m_key"] in output.read_text()
    output.chmod(0o644)
    lab.folder.chmod(0o755)
    assert "output.log (mode 644" in check(lab, "key_output")["detail"]
    output.chmod(0o600)
    found = check(lab, "key_output")
    assert found["result"] == "fail" and found["detail"].startswith("syslog (")


def test_a_private_output_and_a_redacted_syslog_pass(make_lab):
    lab = make_lab(opensm_options=SECRETS, preloads=[build.BUILD / ".libs/libosmredact.so"])
    (lab.folder / "output.log").chmod(0o600)
    assert check(lab, "key_output")["result"] == "pass"
