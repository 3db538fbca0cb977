"""ResourceQuotas: refusing what would exceed one, and keeping its status up to date."""

from __future__ import annotations

from fractions import Fraction

from attrs import define, field

from jobcore import PODS, Json, Resource
from jobcore.model.quantities import format_quantity, parse_quantity
from jobcore_fake.api import QUOTAS, ApiServer
from jobcore_fake.api.errors import forbidden
from jobcore_fake.system.usage import Usage, in_scope, unstated, usage


@define
class _Account:
    quota: Json
    used: Usage
    _charges: dict[str, Usage] = field(factory=dict)

    def charge(self, uid: str, amounts: Usage) -> bool:
        """Set what an object costs, and say whether that is news.

        It is kept by UID because a count may include writes whose callbacks are yet to come.
        """
        before = self._charges.pop(uid, {})
        if amounts:
            self._charges[uid] = amounts
        for name in before | amounts:
            self.used[name] += amounts.get(name, 0) - before.get(name, 0)
        return amounts != before

    def increase(self, uid: str, amounts: Usage) -> Usage:
        before = self._charges.get(uid, {})
        return {name: amount - before.get(name, 0) for name, amount in amounts.items()}

    def spell(self, amounts: Usage) -> dict[str, str]:
        hard = self.quota["spec"].get("hard", {})
        return {name: format_quantity(amounts[name], like=hard[name]) for name in sorted(amounts)}


class QuotaController:
    """Enforces ResourceQuotas. It adds no work to a write until the first quota exists."""

    def __init__(self, api: ApiServer) -> None:
        self._api = api
        self._accounts: dict[str, dict[str, _Account]] = {}
        self._listening = False
        api.subscribe(QUOTAS, self._on_quota)

    def _on_quota(self, _: str, __: Resource, old: Json | None, new: Json | None) -> None:
        meta = (new or old or {})["metadata"]
        namespace, name = meta["namespace"], meta["name"]
        if new is None:
            del self._accounts[namespace][name]
            if not self._accounts[namespace]:
                del self._accounts[namespace]
        elif old is None or old["spec"] != new["spec"]:
            if not self._listening:
                self._listening = True
                self._api.subscribe(None, self._on_write)
                self._api.add_admission(self._admit, updates=True)
            account = _Account(new, dict.fromkeys(new["spec"].get("hard", ()), Fraction()))
            self._accounts.setdefault(namespace, {})[name] = account
            for served in self._api.served():
                if served.resource.namespaced and not served.view_of:
                    for obj in self._api.objects(served.resource, namespace):
                        account.charge(obj["metadata"]["uid"], usage(served.resource, obj, new))
            self._publish(account)

    def _on_write(self, _: str, resource: Resource, old: Json | None, new: Json | None) -> None:
        meta = (new or old or {})["metadata"]
        for account in self._accounts.get(meta.get("namespace", ""), {}).values():
            if account.charge(meta["uid"], usage(resource, new, account.quota)):
                self._publish(account)

    def _publish(self, account: _Account) -> None:
        meta, hard = account.quota["metadata"], account.quota["spec"].get("hard")
        if quota := self._api.peek(QUOTAS, meta["namespace"], meta["name"]):
            status = {"hard": hard, "used": account.spell(account.used)} if hard else {}
            self._api.overwrite(QUOTAS, quota | {"status": status})

    def _admit(self, resource: Resource, obj: Json) -> None:
        meta = obj["metadata"]
        for name, account in self._accounts.get(meta.get("namespace", ""), {}).items():
            if why := _refusal(name, account, resource, obj):
                raise forbidden(resource, meta["name"], why)


def _refusal(name: str, account: _Account, resource: Resource, obj: Json) -> str | None:
    quota = account.quota
    is_new_pod = resource == PODS and "resourceVersion" not in obj["metadata"]
    if is_new_pod and in_scope(resource, obj, quota) and (silent := unstated(obj, quota)):
        wanted = (f"{limited} for: {','.join(names)}" for limited, names in silent.items())
        return f"failed quota: {name}: must specify {'; '.join(wanted)}"
    hard = {key: parse_quantity(amount) for key, amount in quota["spec"].get("hard", {}).items()}
    asked = account.increase(obj["metadata"]["uid"], usage(resource, obj, quota))
    exceeded = [
        key for key in asked if asked[key] > 0 and account.used[key] + asked[key] > hard[key]
    ]
    if not exceeded:
        return None

    def listed(amounts: Usage) -> str:
        spelt = account.spell({key: amounts[key] for key in exceeded})
        return ",".join(f"{key}={amount}" for key, amount in spelt.items())

    return (
        f"exceeded quota: {name}, requested: {listed(asked)}, used: {listed(account.used)}, "
        f"limited: {listed(hard)}"
    )
