"""Every way the sandbox can misbehave, and every behaviour of Tableau that no source settles."""

from dataclasses import dataclass
from typing import Literal


@dataclass(slots=True)
class Switches:
    """`make docs` copies each comment to docs/sandbox.md. "Open:" marks what no source settles."""

    # The network and the load balancer.

    # This share of requests gets a 5xx, a 429, a reset or half a body, as the seed fixes.
    failure_rate: float = 0.0
    # How a 429 writes its `Retry-After`.
    retry_after: Literal["seconds", "date", "absent"] = "seconds"
    # How long a 429 asks the client to wait.
    retry_after_seconds: int = 0
    # Requests beyond this many at once get a 429.
    capacity: int | None = None
    # Every request gets a load balancer's 503 page.
    down: bool = False
    # Every request is redirected to this URL.
    redirect_to: str | None = None

    # Sessions.

    # A session expires after this long.
    session_seconds: float | None = None
    # A session expires after this many requests.
    session_requests: int | None = None
    # The error that an expired session gets. Tableau also uses 401000.
    expiry_code: int = 401002
    # This many wrong secrets in a row lock an account.
    lock_out_after: int = 5

    # Listings.

    # This is added to `totalAvailable`.
    extra_total: int = 0
    # One item falls between the first two pages.
    shifting_pages: bool = False
    # `fields=_all_` on workbooks gets 400023.
    all_fields_refused: bool = False
    # Open: workbooks report `lastPublishedAt`.
    last_published_at: bool = True
    # Open: one data source's record, and the reply to a publish, have `size`.
    size_in_record: bool = True
    # Revisions are listed. Otherwise the list gets 403053.
    revision_history: bool = True
    # Open: an extract refresh moves `updatedAt`.
    refresh_moves_updated_at: bool = True
    # Open: a rename, a move or a new owner moves `updatedAt`.
    metadata_moves_updated_at: bool = True
    # Open: an asset keeps its LUID in the Recycle Bin.
    restore_keeps_id: bool = True
    # Open: what becomes of a deleted data source's row in the Repository.
    binned_sources: Literal["removed", "archived", "unfiled"] = "removed"
    # Open: a Personal Space row names a project that is not listed.
    personal_space_project: bool = False

    # People and permissions.

    # Open: a sign-in through the API moves `lastLogin`.
    sign_in_moves_last_login: bool = False
    # Open: a changed rule moves the asset's `updatedAt`.
    permissions_move_updated_at: bool = False
    # Open: projects report `controllingPermissionsProjectId`.
    controlling_project_id: bool = False
    # Open: which project the `parent` of a locked item's rules names.
    lock_parent: Literal["controlling", "nearest", "absent"] = "controlling"
    # Open: `parent` stands inside `permissions`, and not before it.
    parent_inside_permissions: bool = False
    # Open: which defaults a project under an ancestor's lock reports.
    controlled_defaults: Literal["own", "inherited"] = "own"
    # Open: whether a Personal Space workbook's rules are refused with 403004, or empty.
    personal_space_permissions: Literal["refused", "empty"] = "refused"
    # Open: `bare` lists group sets without their groups, and `disabled` gives 403157.
    group_sets: Literal["listed", "bare", "disabled"] = "listed"
    # Open: a group set's Deny overturns a group's Allow.
    set_deny_wins: bool = False

    # The Repository's tables, to be set before it starts.

    # Open: whether locked content has its old rules, the project's, or no rows.
    locked_content_rows: Literal["stale", "copied", "none"] = "stale"
    # Open: All Users has rows in `group_users`.
    all_users_rows: bool = False
    # Open: whether a group set's `permission` is 1 and 2, as a group's is, or 5 and 6.
    group_set_codes: Literal["group", "other"] = "group"
    # Open: whether `site_roles.name` is as in REST, or `Author`, `Interactor` and so on.
    role_names: Literal["rest", "internal"] = "rest"
    # Open: whether `capabilities.name` is like `export_xml`, or says nothing.
    capability_names: Literal["snake", "unfamiliar"] = "snake"

    # Offboarding.

    # Open: a change of owner removes embedded passwords.
    new_owner_drops_passwords: bool = True
    # Open: a Viewer or an Explorer can be given an asset. Otherwise that gets 400000.
    viewers_may_own: bool = False
    # Open: a Personal Space workbook can change owner. Otherwise that gets 403004.
    personal_space_handover: bool = False
    # Open: a removal refused with 409003 leaves the user Unlicensed and in no group.
    blocked_removal_unlicenses: bool = False
    # Open: a directory group's members can be changed. Otherwise that gets 403040.
    directory_groups_editable: bool = False
    # Open: unlicensing cuts off someone who is signed in.
    unlicensing_ends_sessions: bool = True
    # Open: Cloud takes `mapAssetsTo`.
    map_assets_on_cloud: bool = False
    # A site administrator may change and remove users.
    site_admins_manage_users: bool = True

    # Refreshes.

    # Open: `titled` adds `title` and `subtitle` to the list of jobs, and `disabled` gives 403079.
    job_list: Literal["plain", "titled", "disabled"] = "plain"
    # Open: how far back the list of jobs goes.
    job_list_days: int = 30
    # Open: a job's detail names its workbook or data source.
    job_names_item: bool = True
    # `forbidden` gives 409082, and `refused_but_queued` gives a 403 although the job runs.
    run_now: Literal["allowed", "forbidden", "refused_but_queued"] = "allowed"
    # Open: a successful run by hand ends a suspension and zeroes the failures.
    run_now_resumes: bool = True
    # This many failures in a row suspend a task.
    suspend_after: int = 5

    # Tableau Cloud's limits, which bind only a `--cloud` sandbox.

    # The most calls by one user in an hour.
    hourly_calls: int = 40_000
    # Open: the most publishes and updates on a site in an hour.
    hourly_updates: int = 600
    # Open: the most refreshes on a site in an hour.
    hourly_refreshes: int = 60
    # Open: the most queries and cancellations of jobs on a site in a day.
    daily_job_queries: int = 20_000
    # Open: Hyper updates count towards `hourly_updates`.
    hyper_updates_count: bool = False

    # Flows and virtual connections.

    # Open: without the licence no flow runs, and virtual connections get 403157, 404003 or an empty
    # list.
    data_management: Literal["licensed", "refused", "absent", "empty"] = "licensed"
    # Open: for how long a flow's run names its background job.
    flow_job_days: int = 7
    # Running a flow gets 400149.
    flow_needs_parameter: bool = False
    # Open: whether its JSON has tables and policies, policies alone, or neither.
    virtual_connection_shape: Literal["described", "bare", "unknown"] = "described"
    # Open: whether its connections say `serverAddress` or `server`, and so on.
    virtual_connection_spelling: Literal["long", "short"] = "long"

    # Revisions.

    # Open: the newest revision is listed first.
    revisions_newest_first: bool = False
    # Open: the error for downloading the current revision by its number.
    current_revision_code: int = 400000
    # Open: an earlier revision holds its live Hyper file. It never holds an extract.
    old_revisions_keep_live_data: bool = True

    # Connections.

    # Open: how much of an update reaches the asset's other connections. `login` is all but the host
    # and the port.
    connection_update_spreads: Literal["all", "login", "none"] = "all"
    # Open: an embedded password outlives a new host, port or account that is sent without one.
    password_survives: bool = False
    # Open: updating a connection moves `updatedAt`.
    connection_update_moves_updated_at: bool = False
    # Open: updating a connection adds a revision.
    connection_update_adds_revision: bool = False
    # Open: the next download shows an updated connection.
    connection_update_in_download: bool = True
    # Open: the spelling that an update of chosen connections takes.
    connection_luids: Literal["connectionLuids", "connectionLUIDs"] = "connectionLuids"
    # The list of connections has `embedPassword`.
    embed_password_reported: bool = True
    # Open: a `sqlproxy` connection gives the published source's ID, and not its stub's.
    proxy_names_published_source: bool = False

    # Downloads.

    # How `Content-Disposition` names the file.
    file_name: Literal["plain", "encoded", "hostile", "missing"] = "plain"
    # The content type has a charset.
    charset: bool = False
    # Open: the length is declared.
    content_length: bool = True
    # Open: `Range` is honoured.
    ranges: bool = True
    # Generated and live packages have their data before the document.
    data_first: bool = False
    # Open: `includeExtract=False` leaves a live Hyper file in.
    include_extract_ignored: bool = True

    # Hyper updates.

    # A larger payload gets 413000.
    payload_limit_mb: float = 100
    # Open: an administrator who is not the owner may update.
    admin_may_update: bool = False
    # Open: whether a repeated `RequestID` gets the first job, a 409, or a job that does nothing.
    duplicate_request: Literal["first_job", "error", "empty_job"] = "first_job"
    # Open: a request that is refused for a running job or for its upload uses up its ID.
    refusal_uses_request_id: bool = False
    # Open: the request ID of a failed job can be used again.
    failure_frees_request_id: bool = False
    # How long a job waits in the queue.
    job_seconds: float = 0.0
    # How a job ends. `fail_applied` fails after the change, and `fail_damaged` empties the table.
    # `ignored` reports success and changes nothing, and `error_note` adds an `errorCode` to that.
    job_outcome: Literal[
        "success",
        "fail",
        "fail_silently",
        "fail_applied",
        "fail_damaged",
        "cancel",
        "ignored",
        "error_note",
    ] = "success"
    # Finished jobs are purged at once.
    jobs_vanish: bool = False
    # The error for a purged job. Tableau also uses 400031.
    vanished_job_code: int = 404018
    # Open: an update moves `updatedAt`.
    update_moves_updated_at: bool = True
    # Open: an update adds a revision.
    update_adds_revision: bool = False
    # Open: an empty `public` schema makes the schema keys mandatory.
    empty_schema_counts: bool = True
    # Open: two source rows for one target row fail the job. Otherwise one of them wins.
    ambiguous_match_fails: bool = False
    # Open: whether the reply is a 202 with the job, or a 200 with `job-id`.
    update_reply: Literal["xml", "json"] = "xml"
    # Open: the condition `is` may pair two columns.
    is_between_columns: bool = True

    # VizQL Data Service.

    # Open: whether row filters hide rows from the caller. `disabled` gives 403157, and `forbidden`
    # 403800.
    vizql: Literal["filtered", "unfiltered", "disabled", "forbidden"] = "filtered"
    # Open: answers come from before the last update.
    vizql_stale: bool = False
    # Half of the rows arrive, with an `error` beside them.
    vizql_stream_error: bool = False
