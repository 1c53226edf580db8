from console.client.rehearsal import PreviewRehearsal, RunRehearsal


def rehearse(tabops, environment="prod", project="Default", site=None):
    preview = tabops.call(PreviewRehearsal(environment=environment, project=project, site=site))
    return tabops.call(RunRehearsal(preview=preview.id))
