rule preflight:
    input:
        checkpoint=paths.CHECKPOINT,
        segments=planned(jobs.segments_of),
    output:
        update(PREFLIGHT),
    log:
        "logs/preflight/{model}.log",
    conda:
        CORE
    params:
        settings=settings(jobs.preflight),
        version=version("preflight"),
    shell:
        "job preflight {log} --settings {params.settings:q} --checkpoint {input.checkpoint}"
        " --segments {input.segments} --output {output}"


rule ready:
    """Everything is fetched and checked. No costly job starts before this one."""
    input:
        jobs.prerequisites(),
    output:
        update(READY),
    log:
        "logs/ready.log",
    conda:
        CORE
    shell:
        "touch {output} {log}"


rule convert:
    input:
        checkpoint=paths.CHECKPOINT,
        probes=after(PREFLIGHT),
        ready=after(READY),
    output:
        touch(CONVERSION),
    log:
        "logs/convert/{model}.log",
    conda:
        CORE
    threads: workflow.cores
    params:
        precision=planned(jobs.precision),
        version=version("convert"),
    shell:
        "job convert {log} --checkpoint {input.checkpoint} --precision {params.precision}"
        " --probes {input.probes} --threads {threads}"


rule translate:
    input:
        segments=paths.SEGMENTS,
        checkpoint=paths.CHECKPOINT,
        conversion=CONVERSION,
        probes=after(PREFLIGHT),
        ready=after(READY),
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
        " --checkpoint {input.checkpoint} --probes {input.probes} --threads {threads} --output {output}"


rule import_translations:
    input:
        segments=paths.SEGMENTS,
        scorer=planned(jobs.scorer_checkpoint),
        ready=after(READY),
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
