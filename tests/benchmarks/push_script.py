"""The push that an admin writes today: no preview, no guards, no check of the result.

    python -m tests.benchmarks.push_script URL TOKEN_NAME TOKEN_FILE DATASOURCE_ID CSV [FACT_ROWS]

With FACT_ROWS it rebuilds and republishes the whole file instead. The fact rows are generated
inside Hyper, which is quicker than any real source. It prints the time at which it was done.
"""

import csv
import sys
import tempfile
import time
import uuid
from pathlib import Path

import tableauserverclient as tsc
from tableauhyperapi import Connection, CreateMode, HyperProcess, Inserter, TableName, Telemetry

FACT = """CREATE TABLE "Extract"."Fact" AS
    SELECT n + 1 AS order_id, DATE '2024-01-01' + (n % 240)::int AS order_date,
        CASE n % 4 WHEN 0 THEN 'EMEA' WHEN 1 THEN 'NA' WHEN 2 THEN 'LATAM' ELSE 'APAC' END
            AS region,
        (n % 97 + 1)::double precision AS amount
    FROM generate_series(0::bigint, {}::bigint - 1) AS series(n)"""
# Tableau refuses a bare file of two tables unless its keys say how they relate.
KEYS = (
    'ALTER TABLE "Extract"."Entitlement" ADD ASSUMED PRIMARY KEY (region)',
    'ALTER TABLE "Extract"."Fact" ADD ASSUMED FOREIGN KEY (region) '
    'REFERENCES "Extract"."Entitlement" (region)',
)
REPLACE = {"action": "replace"} | {
    f"{side}-{part}": name
    for side in ("source", "target")
    for part, name in (("schema", "Extract"), ("table", "Entitlement"))
}


def build(path, source, fact_rows):
    quiet = {"log_config": ""}
    with (
        HyperProcess(Telemetry.DO_NOT_SEND_USAGE_DATA_TO_TABLEAU, parameters=quiet) as hyper,
        Connection(hyper.endpoint, path, CreateMode.CREATE) as connection,
        Path(source).open(newline="") as file,
    ):
        connection.catalog.create_schema("Extract")
        rows = csv.reader(file)
        text = "TEXT NOT NULL" if fact_rows else "TEXT"
        columns = ", ".join(f"{name} {text}" for name in next(rows))
        connection.execute_command(f'CREATE TABLE "Extract"."Entitlement" ({columns})')
        with Inserter(connection, TableName("Extract", "Entitlement")) as inserter:
            inserter.add_rows(rows)
            inserter.execute()
        if fact_rows:
            connection.execute_command(FACT.format(int(fact_rows)))
            for key in KEYS:
                connection.execute_command(key)


def main(url, token_name, token_file, datasource_id, source, fact_rows=None):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "payload.hyper")
        build(path, source, fact_rows)
        server = tsc.Server(url, use_server_version=True)
        token = tsc.PersonalAccessTokenAuth(token_name, Path(token_file).read_text())
        with server.auth.sign_in(token):
            if fact_rows:
                item = server.datasources.get_by_id(datasource_id)
                server.datasources.publish(item, path, tsc.Server.PublishMode.Overwrite)
            else:
                job = server.datasources.update_hyper_data(
                    datasource_id, request_id=str(uuid.uuid4()), actions=[REPLACE], payload=path
                )
                server.jobs.wait_for_job(job)
            print(time.time())


if __name__ == "__main__":
    main(*sys.argv[1:])
