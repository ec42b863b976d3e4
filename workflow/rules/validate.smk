rule validate:
    """The target that measures the detectors on labelled sets. Having no output, it always shows the tables."""
    input:
        jobs.validation_tables(),
    log:
        "logs/validate.log",
    conda:
        CORE
    shell:
        "job validate {log} --tables {input}"


rule fetch_labelled:
    input:
        HISTORY,
    output:
        paths.LABELLED,
    log:
        "logs/fetch_labelled/{name}.log",
    conda:
        CORE
    params:
        identity=planned(identities.labelled),
        history=planned(history),
    shell:
        "job fetch_labelled {log} --name {wildcards.name} --output {output}"


rule score_labelled:
    input:
        labelled=paths.LABELLED,
        manifests=jobs.encoder(),
        checkpoint=jobs.encoder()[-1:],  # The largest model
    output:
        paths.LABELLED_SCORES,
    log:
        "logs/score_labelled/{name}.log",
    conda:
        CORE
    threads: job_threads
    resources:
        **queued("comet" if plan.comets else "alignment", labelled_work),
    params:
        identity=planned(identities.labelled_scores),
    shell:
        "job score_labelled {log} --labelled {input.labelled} --threads {threads} --device {resources.device}"
        " --output {output}"


rule agreement:
    input:
        jobs.word_lists(),
        scores=paths.LABELLED_SCORES,
    output:
        sentences=paths.LABELLED_SENTENCES,
        table=paths.AGREEMENT,
    log:
        "logs/agreement/{name}.log",
    conda:
        CORE
    params:
        identity=planned(identities.agreement),
    shell:
        "job agreement {log} --name {wildcards.name} --scores {input.scores} --sentences {output.sentences}"
        " --table {output.table}"
