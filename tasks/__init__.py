"""Prefect tasks: open the workspace, call the library, and hand back a small record to commit."""

import os
import urllib.request

# Prefect reads these when it is first imported, and would otherwise report its use to its makers.
os.environ.setdefault("PREFECT_SERVER_ANALYTICS_ENABLED", "false")
os.environ.setdefault("PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY", "false")
os.environ.setdefault("DO_NOT_TRACK", "1")
# On a busy machine the temporary server needs more than Prefect's 20 seconds to make its database.
os.environ.setdefault("PREFECT_SERVER_EPHEMERAL_STARTUP_TIMEOUT_SECONDS", "300")
# torch's idle threads spin while they wait for each other, which wastes most of a machine that is shared.
os.environ.setdefault("GOMP_SPINCOUNT", "5000")
# A proxy is for the outside world. Calls to a Prefect server on loopback would go to it too, and fail.
if urllib.request.getproxies_environment() and not urllib.request.proxy_bypass("127.0.0.1"):
    _direct = urllib.request.getproxies_environment().get("no")
    os.environ["no_proxy"] = f"{_direct},127.0.0.1" if _direct else "127.0.0.1"
