rule fetch:
    """The target that brings all that a run needs from the network. Having no output, it always runs."""
    input:
        paths.READY,
        jobs.prerequisites(),
        expand(paths.LABELLED, name=plan.config.validation),
        checkpoints=jobs.fetched_checkpoints(),
    log:
        "logs/fetch.log",
    conda:
        CORE
    shell:
        "job fetch_missing {log} --checkpoints {input.checkpoints}"


rule fetch_model:
    input:
        HISTORY,
    output:
        paths.CHECKPOINT,
    log:
        "logs/fetch_model/{model}.log",
    conda:
        CORE
    params:
        origin=settings(jobs.origin),
        history=planned(history),
    shell:
        "job fetch_checkpoint {log} --origin {params.origin:q} --output {output}"


use rule fetch_model as fetch_encoder with:
    output:
        paths.ENCODER,
    log:
        "logs/fetch_encoder.log",
    params:
        origin=settings(lambda: plan.encoder),
        history=planned(history),


use rule fetch_model as fetch_recogniser with:
    output:
        paths.RECOGNISER,
    log:
        "logs/fetch_recogniser/{study}.log",
    params:
        origin=settings(lambda study: plan.speech[study].recogniser),
        history=planned(history),


rule fetch_bleu_tokenizer:
    input:
        HISTORY,
    output:
        paths.BLEU_PIECES,
    log:
        "logs/fetch_bleu_tokenizer.log",
    conda:
        CORE
    params:
        pieces=settings(lambda: plan.pieces),
        history=planned(history),
    shell:
        "job fetch_bleu_tokenizer {log} --pieces {params.pieces:q} --output {output}"


rule fetch_comet:
    input:
        HISTORY,
    output:
        paths.COMET,
    log:
        "logs/fetch_comet/{metric}.log",
    wildcard_constraints:
        metric=one_of(plan.comets),
    conda:
        CORE
    params:
        comet=settings(lambda metric: plan.comets[metric]),
        history=planned(history),
    shell:
        "job fetch_comet {log} --metric {wildcards.metric} --comet {params.comet:q} --output {output}"


rule fetch_toxicity:
    input:
        HISTORY,
    output:
        paths.WORD_LISTS,
    log:
        "logs/fetch_toxicity.log",
    conda:
        CORE
    params:
        lists=settings(lambda: plan.word_lists),
        history=planned(history),
    shell:
        "job fetch_toxicity {log} --lists {params.lists:q} --output {output}"


rule fetch_archive:
    output:
        paths.DOWNLOADED,
    log:
        "logs/fetch_archive/{checksum}.log",
    conda:
        CORE
    params:
        archive=settings(jobs.archive),
    shell:
        "job fetch_archive {log} --archive {params.archive:q} --output {output}"


rule segments:
    input:
        HISTORY,
        downloaded=planned(jobs.downloaded),
    output:
        paths.SEGMENTS,
    log:
        "logs/segments/{dataset}/{direction}.log",
    wildcard_constraints:
        dataset="[^/@]+",
    conda:
        CORE
    params:
        parallel=settings(jobs.parallel),
        identity=planned(identities.segments),
        history=planned(history),
    shell:
        "job fetch_segments {log} --parallel {params.parallel:q} --downloaded {input.downloaded} --output {output}"
