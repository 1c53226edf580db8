-- Why a site's `usage` is behind: the assets whose own figures may have changed, and with them
-- those of all that they read. Asset 0 stands for the whole site.
CREATE TABLE usage_changes (
    site_key INTEGER NOT NULL,
    asset INTEGER NOT NULL,
    PRIMARY KEY (site_key, asset)
) WITHOUT ROWID;
INSERT INTO usage_changes SELECT key, 0 FROM sites;

CREATE TRIGGER forget_usage_changes AFTER DELETE ON sites
BEGIN
    DELETE FROM usage_changes WHERE site_key = old.key;
END;

CREATE TRIGGER note_new_reader AFTER INSERT ON dependencies WHEN new.published
BEGIN
    INSERT INTO usage_changes VALUES (new.site, new.asset) ON CONFLICT DO NOTHING;
END;

CREATE TRIGGER note_lost_reader AFTER DELETE ON dependencies WHEN old.published
BEGIN
    INSERT INTO usage_changes VALUES (old.site, old.asset) ON CONFLICT DO NOTHING;
    INSERT INTO usage_changes SELECT site_key, key FROM assets INDEXED BY assets_by_url_name
    WHERE folded_url = old.name AND site_key = old.site AND deleted_at IS NULL
    ON CONFLICT DO NOTHING;
END;

CREATE TRIGGER note_inspected_flow AFTER INSERT ON inspections
WHEN (SELECT kind FROM assets WHERE key = new.asset) = 'flow'
BEGIN
    INSERT INTO usage_changes VALUES (new.site, new.asset) ON CONFLICT DO NOTHING;
END;

CREATE TRIGGER note_new_asset AFTER INSERT ON assets
BEGIN
    INSERT INTO usage_changes VALUES (new.site_key, new.key) ON CONFLICT DO NOTHING;
END;

-- A flow names the source that it writes by its name and project.
CREATE TRIGGER note_changed_asset
AFTER UPDATE OF deleted_at, folded_url, folded_name, project_id ON assets
WHEN (new.deleted_at, new.folded_url, new.folded_name, new.project_id)
    IS NOT (old.deleted_at, old.folded_url, old.folded_name, old.project_id)
BEGIN
    INSERT INTO usage_changes VALUES (new.site_key, new.key) ON CONFLICT DO NOTHING;
    INSERT INTO usage_changes SELECT site, asset FROM dependencies
    WHERE published = 2 AND name = old.folded_name AND site = old.site_key
    ON CONFLICT DO NOTHING;
END;

CREATE TRIGGER note_flows_of_new_project AFTER INSERT ON projects
BEGIN
    INSERT INTO usage_changes SELECT site, asset FROM dependencies INDEXED BY flow_outputs
    WHERE published = 2 AND site = new.site_key AND database = new.id
    ON CONFLICT DO NOTHING;
END;
