"""The revocation that an admin writes today: one delete, with no hold, record or check.

    python -m tests.benchmarks.push_delete_script URL TOKEN_NAME TOKEN_FILE DATASOURCE_ID USER

It prints the times at which the server had taken the job, and had done it.
"""

import sys
import time
import uuid
from pathlib import Path

import tableauserverclient as tsc


def main(url, token_name, token_file, datasource_id, user):
    delete = {
        "action": "delete",
        "target-schema": "Extract",
        "target-table": "Entitlement",
        "condition": {"op": "eq", "target-col": "username", "const": {"type": "string", "v": user}},
    }
    server = tsc.Server(url, use_server_version=True)
    with server.auth.sign_in(tsc.PersonalAccessTokenAuth(token_name, Path(token_file).read_text())):
        job = server.datasources.update_hyper_data(
            datasource_id, request_id=str(uuid.uuid4()), actions=[delete]
        )
        print(time.time())
        server.jobs.wait_for_job(job)
        print(time.time())


if __name__ == "__main__":
    main(*sys.argv[1:])
