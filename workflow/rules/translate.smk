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
        identity=planned(identities.preflight),
    shell:
        "job preflight {log} --model {wildcards.model} --checkpoint {input.checkpoint} --segments {input.segments}"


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
    threads: job_threads
    resources:
        **queued("convert", waiting(launch.converted, run_work)),
    params:
        run=planned(lambda key: list(launch.converted.missing[key])),
    shell:
        "job convert {log} --run {params.run} --threads {threads} --device {resources.device} && touch {output}"


rule translate:
    input:
        segments=paths.SEGMENTS,
        checkpoint=paths.CHECKPOINT,
        converted=awaited(launch.converted),
        cleared=awaited(launch.cleared),
    output:
        paths.TRANSLATIONS,
    log:
        "logs/translate/{model}/{dataset}/{direction}.log",
    wildcard_constraints:
        model=one_of(plan.weights),
    priority: in_turn("translate", "model")
    conda:
        CORE
    threads: job_threads
    resources:
        **queued("translate"),
    params:
        identity=planned(identities.translations),
    shell:
        "job translate {log} --model {wildcards.model} --dataset {wildcards.dataset} --direction {wildcards.direction}"
        " --threads {threads} --device {resources.device} --identity {params.identity} --output {output}"


rule ask:
    """A chat job only waits for its server, so it takes no core, and runs where the network is."""
    input:
        segments=paths.SEGMENTS,
        cleared=awaited(launch.cleared),
    output:
        paths.TRANSLATIONS,
    log:
        "logs/ask/{model}/{dataset}/{direction}.log",
    wildcard_constraints:
        model=one_of(plan.models("chat")),
    conda:
        CORE
    threads: 0
    resources:
        **one_job_a_server(),
    params:
        identity=planned(identities.translations),
    shell:
        "job translate {log} --model {wildcards.model} --dataset {wildcards.dataset} --direction {wildcards.direction}"
        " --threads 1 --device cpu --identity {params.identity} --output {output}"


rule trials:
    input:
        planned(jobs.trial_inputs),
        paths.CHECKPOINT,
        checkpoint=planned(jobs.largest_model),
        converted=awaited(launch.converted),
        cleared=awaited(launch.cleared),
    output:
        paths.TRIALS,
    log:
        "logs/trials/{study}/{model}/{direction}.log",
    wildcard_constraints:
        model=one_of(plan.weights),
    priority: in_turn("translate", "model")
    conda:
        CORE
    threads: job_threads
    resources:
        **queued("translate"),
    params:
        identity=planned(identities.trials),
    shell:
        "job trials {log} --study {wildcards.study} --model {wildcards.model} --direction {wildcards.direction}"
        " --threads {threads} --device {resources.device} --identity {params.identity} --output {output}"


rule ask_trials:
    input:
        planned(jobs.trial_inputs),
        cleared=awaited(launch.cleared),
    output:
        paths.TRIALS,
    log:
        "logs/ask_trials/{study}/{model}/{direction}.log",
    wildcard_constraints:
        model=one_of(plan.models("chat")),
    conda:
        CORE
    threads: 0
    resources:
        **one_job_a_server(),
    params:
        identity=planned(identities.trials),
    shell:
        "job trials {log} --study {wildcards.study} --model {wildcards.model} --direction {wildcards.direction}"
        " --threads 1 --device cpu --identity {params.identity} --output {output}"


rule import_translations:
    input:
        segments=paths.SEGMENTS,
        test_set=planned(jobs.whole_set),
        scorer=planned(jobs.scorer_checkpoint),
        cleared=awaited(launch.cleared),
    output:
        paths.TRANSLATIONS,
    log:
        "logs/import_translations/{model}/{dataset}/{direction}.log",
    wildcard_constraints:
        model=one_of(plan.models("files")),
    conda:
        CORE
    params:
        settings=settings(jobs.imported),
        identity=planned(identities.translations),
    shell:
        "job import_translations {log} --settings {params.settings:q} --segments {input.segments}"
        " --test-set {input.test_set} --scorer {input.scorer} --identity {params.identity}"
        " --output {output}"
