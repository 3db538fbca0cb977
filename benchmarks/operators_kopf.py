"""The benchmark's operator on kopf, set up for speed: each Note has a ConfigMap with its text.

It makes the same two writes for each change as jobcore's, the first through bare aiohttp. It posts
no Events, logs nothing, has no peering, and does not watch the ConfigMaps. "handlers" is kopf's
usual style. "events" is its lowest level, which keeps no state and retries nothing.
"""

import logging
import ssl
import sys

import aiohttp
import kopf
import uvloop

NOTES = "notes.bench.jobcore.dev"
MERGE = {"Content-Type": "application/merge-patch+json"}
namespace, style = sys.argv[1:]
config_maps = f"/api/v1/namespaces/{namespace}/configmaps"
kopf.on.login()(kopf.login_with_kubeconfig)


@kopf.on.startup()
async def start(settings, memo, **_):
    settings.posting.enabled = False
    # In annotations, kopf's own state would cost a third write.
    settings.persistence.progress_storage = kopf.StatusProgressStorage()
    settings.persistence.diffbase_storage = kopf.StatusDiffBaseStorage()
    login = kopf.login_with_kubeconfig(settings=settings)
    memo.http = aiohttp.ClientSession(
        login.server,
        connector=aiohttp.TCPConnector(ssl=ssl.create_default_context(cafile=login.ca_path)),
        headers={"Authorization": f"Bearer {login.token}"},
        raise_for_status=True,
    )


@kopf.on.cleanup()
async def stop(memo, **_):
    await memo.http.close()


async def created(name, spec, body, patch, memo, **_):
    config_map = {"metadata": {"name": name}, "data": {"text": spec["text"]}}
    kopf.append_owner_reference(config_map, body)
    async with memo.http.post(config_maps, json=config_map) as reply:
        await reply.read()
    patch.status["text"] = spec["text"]


async def updated(name, spec, patch, memo, **_):
    changes = {"data": {"text": spec["text"]}}
    async with memo.http.patch(f"{config_maps}/{name}", json=changes, headers=MERGE) as reply:
        await reply.read()
    patch.status["text"] = spec["text"]


async def changed(**arguments):
    done = arguments["status"].get("text")
    if done != arguments["spec"]["text"]:
        await (updated if done else created)(**arguments)


if style == "handlers":
    kopf.on.create(NOTES)(created)
    kopf.on.update(NOTES)(updated)
else:
    kopf.on.event(NOTES)(changed)
logging.basicConfig(level=logging.WARNING)
uvloop.run(kopf.operator(standalone=True, namespaces=[namespace]))
