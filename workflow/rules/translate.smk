rule preflight:
    input:
        checkpoint=paths.CHECKPOINT,
        segments=planned(jobs.segments_of),
    output:
        touch(paths.PREFLIGHT),
    log:
        "logs/preflight/{model}.log",
    conda:
        CORE
    params:
        settings=settings(jobs.preflight),
        identity=planned(identities.preflight),
    shell:
        "job preflight {log} --settings {params.settings:q} --checkpoint {input.checkpoint}"
        " --segments {input.segments}"


rule ready:
    """Everything is fetched and checked. No costly job starts before this one."""
    input:
        jobs.prerequisites(),
    output:
        touch(paths.READY),


rule clear:
    input:
        jobs.checks(),
    output:
        CLEARED,
    log:
        "logs/clear/{key}.log",
    wildcard_constraints:
        key=one_of(launch.cleared.missing),
    conda:
        CORE
    params:
        runs=planned(lambda key: [identities.translations(*run) for run in launch.cleared.waiting(key)]),
    shell:
        "echo {params.runs} >{output} 2>{log}"


rule convert:
    """A model is checked on one of its own directions."""
    input:
        segments=planned(waiting(launch.converted, paths.SEGMENTS.format)),
        checkpoint=planned(waiting(launch.converted, paths.CHECKPOINT.format)),
        checks=jobs.checks(),
    output:
        CONVERTED,
    log:
        "logs/convert/{key}.log",
    wildcard_constraints:
        key=one_of(launch.converted.missing),
    conda:
        CORE
    threads: threads_of_site()
    resources:
        **queued("convert", launch.converted),
    params:
        settings=settings(waiting(launch.converted, jobs.translation)),
    shell:
        "job convert {log} --settings {params.settings:q} --segments {input.segments}"
        " --checkpoint {input.checkpoint} --threads {threads} --device {resources.device} && touch {output}"


rule translate:
    input:
        segments=paths.SEGMENTS,
        checkpoint=paths.CHECKPOINT,
        converted=planned(launch.converted.path),
        cleared=planned(launch.cleared.path),
    output:
        paths.TRANSLATIONS,
    log:
        "logs/translate/{model}/{dataset}/{direction}.log",
    wildcard_constraints:
        model=one_of(plan.weights),
    conda:
        CORE
    threads: threads_of_site()
    resources:
        **queued("translate"),
    params:
        settings=settings(jobs.translation),
        identity=planned(identities.translations),
    shell:
        "job translate {log} --settings {params.settings:q} --segments {input.segments}"
        " --checkpoint {input.checkpoint} --threads {threads} --device {resources.device} --identity {params.identity}"
        " --output {output}"


rule import_translations:
    input:
        segments=paths.SEGMENTS,
        scorer=planned(jobs.scorer_checkpoint),
        cleared=planned(launch.cleared.path),
    output:
        paths.TRANSLATIONS,
    log:
        "logs/import_translations/{model}/{dataset}/{direction}.log",
    wildcard_constraints:
        model=one_of(plan.config.models.keys() - plan.weights.keys()),
    conda:
        CORE
    params:
        settings=settings(jobs.imported),
        identity=planned(identities.translations),
    shell:
        "job import_translations {log} --settings {params.settings:q} --segments {input.segments}"
        " --scorer {input.scorer} --identity {params.identity}"
        " --output {output}"
