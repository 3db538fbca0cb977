"""The benchmark's watches and writes on aiohttp alone: no cache, no retries, and no backoff."""

import asyncio
import gc
import os
import ssl
import sys
from pathlib import Path

import aiohttp
import orjson
import uvloop

WORKERS = 16
NOTES = f"/apis/bench.jobcore.dev/v1/namespaces/{sys.argv[1]}/notes"
CONFIG_MAPS = f"/api/v1/namespaces/{sys.argv[1]}/configmaps"


async def watch(http, path, changed):
    reply, rest = await http.get(f"{path}?watch=1&resourceVersion=0"), b""
    async for chunk in reply.content.iter_any():
        *lines, rest = (rest + chunk).split(b"\n")
        for line in lines:
            changed(orjson.loads(line)["object"])


async def write(http, method, path, body):
    headers = {"Content-Type": f"application/{'merge-patch+' * (method == 'PATCH')}json"}
    async with http.request(method, path, data=orjson.dumps(body), headers=headers) as reply:
        return orjson.loads(await reply.read())


async def work(http, queue):
    while note := await queue.get():
        name, data = note["metadata"]["name"], note["spec"]
        if "status" in note:
            await write(http, "PATCH", f"{CONFIG_MAPS}/{name}", {"data": data})
        else:
            owner = {key: note[key] for key in ("apiVersion", "kind")}
            owner |= {"name": name, "uid": note["metadata"]["uid"]}
            meta = {"name": name, "ownerReferences": [owner]}
            await write(http, "POST", CONFIG_MAPS, {"metadata": meta, "data": data})
        await write(http, "PUT", f"{NOTES}/{name}/status", note | {"status": data})


async def main():
    config, queue = orjson.loads(Path(os.environ["KUBECONFIG"]).read_bytes()), asyncio.Queue()
    cluster, user = config["clusters"][0]["cluster"], config["users"][0]["user"]
    tls = ssl.create_default_context(cafile=cluster["certificate-authority"])

    def note_changed(note):
        if note.get("status") != note["spec"]:
            queue.put_nowait(note)

    async with aiohttp.ClientSession(
        cluster["server"],
        connector=aiohttp.TCPConnector(ssl=tls),
        headers={"Authorization": f"Bearer {user['token']}"},
        cookie_jar=aiohttp.DummyCookieJar(),
        timeout=aiohttp.ClientTimeout(),
        raise_for_status=True,
    ) as http:
        watches = watch(http, NOTES, note_changed), watch(http, CONFIG_MAPS, lambda _: None)
        await asyncio.gather(*watches, *(work(http, queue) for _ in range(WORKERS)))


gc.freeze()
uvloop.run(main())
