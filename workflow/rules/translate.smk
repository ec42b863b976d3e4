rule preflight:
    input:
        checkpoint=paths.CHECKPOINT,
        segments=planned(jobs.segments_of),
    output:
        touch(PREFLIGHT),
    log:
        "logs/preflight/{model}.log",
    conda:
        CORE
    params:
        settings=settings(jobs.preflight),
        version=version("preflight"),
    shell:
        "job preflight {log} --settings {params.settings:q} --checkpoint {input.checkpoint}"
        " --segments {input.segments}"


rule ready:
    """Everything is fetched and checked. No costly job starts before this one."""
    input:
        jobs.prerequisites(),
    output:
        READY,
        expand(CLEARED, key=jobs.cleared.missing),
    log:
        "logs/ready.log",
    conda:
        CORE
    shell:
        "touch {output} {log}"


rule convert:
    input:
        unpack(planned(jobs.conversion_inputs)),
        ready=READY,
    output:
        touch(CONVERTED),
    log:
        "logs/convert/{key}.log",
    wildcard_constraints:
        key=one_of(jobs.converted.missing),
    conda:
        CORE
    threads: workflow.cores
    params:
        settings=settings(jobs.conversion),
    shell:
        "job convert {log} --settings {params.settings:q} --segments {input.segments}"
        " --checkpoint {input.checkpoint} --threads {threads}"


rule translate:
    input:
        segments=paths.SEGMENTS,
        checkpoint=paths.CHECKPOINT,
        converted=planned(jobs.converted.path),
        cleared=planned(jobs.cleared.path),
    output:
        paths.TRANSLATIONS,
    log:
        "logs/translate/{model}/{dataset}/{direction}.log",
    wildcard_constraints:
        model=one_of(plan.weights),
    conda:
        CORE
    threads: workflow.cores
    params:
        settings=settings(jobs.translation),
        version=version("translate"),
    shell:
        "job translate {log} --settings {params.settings:q} --segments {input.segments}"
        " --checkpoint {input.checkpoint} --threads {threads} --output {output}"


rule import_translations:
    input:
        segments=paths.SEGMENTS,
        scorer=planned(jobs.scorer_checkpoint),
        cleared=planned(jobs.cleared.path),
    output:
        paths.TRANSLATIONS,
    log:
        "logs/import_translations/{model}/{dataset}/{direction}.log",
    wildcard_constraints:
        model=one_of(plan.outputs),
    conda:
        CORE
    params:
        settings=settings(jobs.imported),
        version=version("translate"),
    shell:
        "job import_translations {log} --settings {params.settings:q} --segments {input.segments}"
        " --scorer {input.scorer} --output {output}"
