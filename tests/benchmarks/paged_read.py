"""The least that a client can do to see every Workload: read pages of 500, parse them, and print the count."""

import base64
import json
import os
import ssl
from http.client import HTTPSConnection
from urllib.parse import urlencode, urlsplit

import yaml


def count_workloads(kubeconfig):
    cluster, user = kubeconfig["clusters"][0]["cluster"], kubeconfig["users"][0]["user"]
    tls = ssl.create_default_context(cadata=base64.b64decode(cluster["certificate-authority-data"]).decode())
    connection = HTTPSConnection(urlsplit(cluster["server"]).netloc, context=tls)
    count, token = 0, ""
    while True:
        path = "/apis/kueue.x-k8s.io/v1beta2/workloads?" + urlencode({"limit": 500, "continue": token})
        connection.request("GET", path, headers={"Authorization": f"Bearer {user['token']}"})
        page = json.load(connection.getresponse())
        count, token = count + len(page["items"]), page["metadata"].get("continue")
        if not token:
            return count


if __name__ == "__main__":
    with open(os.environ["KUBECONFIG"]) as file:
        print(count_workloads(yaml.safe_load(file)))
