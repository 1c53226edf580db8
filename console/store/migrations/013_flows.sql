-- By kind, as a JSON object, why the site's last listing lacks it. Null until a release that knows
-- flows and virtual connections has listed the site.
ALTER TABLE sites ADD refused_kinds TEXT;

-- A virtual connection is found like a published source, with its id in place of a URL name.
DROP INDEX assets_by_url_name;
CREATE INDEX assets_by_url_name ON assets (folded_url, site_key, kind) WHERE deleted_at IS NULL;

-- A row with `published = 2` is a data source that a flow writes: `database` is its project's id.
CREATE INDEX flow_outputs ON dependencies (name, site) WHERE published = 2;
