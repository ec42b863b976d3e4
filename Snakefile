# Halluscope: fetch, train, perturb, translate, score, detect, aggregate, report.
#
# There is no `configfile:` directive, because Snakemake would merge a user's config into it.
# Without `--configfile`, the plan is that of the quick study, config/config.yaml.


include: "workflow/rules/common.smk"
include: "workflow/rules/cluster.smk"
include: "workflow/rules/fetch.smk"
include: "workflow/rules/train.smk"
include: "workflow/rules/perturb.smk"
include: "workflow/rules/translate.smk"
include: "workflow/rules/score.smk"
include: "workflow/rules/detect.smk"
include: "workflow/rules/fallback.smk"
include: "workflow/rules/aggregate.smk"
include: "workflow/rules/report.smk"
include: "workflow/rules/validate.smk"


report: "workflow/report/workflow.rst"


rule all:
    default_target: True
    input:
        [*jobs.results(), paths.PROVENANCE, paths.REPORT, *jobs.printed()] if plan.studies else [],
        jobs.trained(paths.WEIGHTS),
        jobs.validation_tables() if plan.config.validation else [],


# Each study is a target.
for name in plan.studies.keys() - {own.name for own in workflow.rules}:

    rule:
        name:
            name
        input:
            jobs.tables(name),
            jobs.repaired(name),


onstart:
    with stopping_on_mistakes():
        launch.freeze(output for job in workflow.dag.needrun_jobs() for output in job.output)
        allow_workers()
        if workflow.non_local_exec:
            slurm.prepare_controller(workflow)


onsuccess:
    if print_summary(written_since=STARTED) and plan.choosers:
        from halluscope.studies.moves import print_moves

        print_moves(jobs, HERE)
