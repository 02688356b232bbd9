"""A model of UFM's PKey REST API, as its clients rely on it. No real UFM has checked it.

Where UFM's behaviour is in doubt the model takes the worse one: a POST ignores `memberships`, and
leaves a port that is a member already as it is.
"""

import copy

PKEYS = "/ufmRest/resources/pkeys"
RATES = {2.5, 5, 10, 14, 20, 25, 30, 40, 56, 60, 80, 100, 112, 120, 168, 200, 300}
NEW_QOS = {"mtu_limit": 2, "service_level": 0, "rate_limit": 2.5}


class Ufm:
    def __init__(self, default_membership="limited"):
        self.keys = {}
        self.default_membership = default_membership

    def copy(self):
        return copy.deepcopy(self)

    def _key(self, body):
        pkey = int(body["pkey"], 16)
        assert 0 < pkey < 0x7fff
        return self.keys.setdefault(pkey, {"ip_over_ib": body.get("ip_over_ib", True),
                                           "members": {}, "qos": dict(NEW_QOS)})

    def send(self, method, path, body=None):
        if (method, path) == ("POST", PKEYS):
            for guid in body["guids"]:
                self._key(body)["members"].setdefault(
                    int(guid, 16), (body.get("membership", "full"), body.get("index0", False)))
        elif (method, path) == ("PUT", PKEYS):
            memberships = body.get("memberships") or [body["membership"]] * len(body["guids"])
            self._key(body).update(ip_over_ib=body["ip_over_ib"], members={
                int(guid, 16): (membership, body["index0"])
                for guid, membership in zip(body["guids"], memberships, strict=True)})
        elif (method, path) == ("PUT", f"{PKEYS}/qos_conf"):
            assert body["mtu_limit"] in (2, 4) and body["rate_limit"] in RATES, body
            self.keys[int(body["pkey"], 16)]["qos"] = {name: body[name] for name in NEW_QOS}
        elif (method, path) == ("POST", "/ufmRest/actions/remove_guids_from_pkey"):
            members = self._key(body)["members"]
            for guid in body["guids"]:
                members.pop(int(guid, 16), None)
            if not members:
                del self.keys[int(body["pkey"], 16)]
        else:
            folder, _, pkey = path.rpartition("/")
            assert (method, folder) == ("DELETE", PKEYS), path
            self.keys.pop(int(pkey, 16), None)

    def get(self, flag):
        """The list of all keys, with "guids_data" or "qos_conf". UFM cannot give both."""
        reply = {"0x7fff": {"partition": "management", "ip_over_ib": True, **(
            {"guids": [], "membership": self.default_membership} if flag == "guids_data" else
            {"qos_conf": NEW_QOS})}}
        for pkey, key in self.keys.items():
            guids = [{"guid": f"{guid:016x}", "membership": membership, "index0": index0}
                     for guid, (membership, index0) in key["members"].items()]
            reply[hex(pkey)] = {
                "partition": f"api_pkey_{pkey:#x}", "ip_over_ib": key["ip_over_ib"],
                **({"guids": guids} if flag == "guids_data" else {"qos_conf": key["qos"]})}
        return reply

    def held(self):
        """{(key, GUID, membership, index0)}"""
        return {(pkey, guid, *form) for pkey, key in self.keys.items()
                for guid, form in key["members"].items()}
