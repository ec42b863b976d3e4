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
    shell:
        "job fetch_checkpoint {log} --origin {params.origin:q} --output {output}"


use rule fetch_model as fetch_encoder with:
    output:
        paths.ENCODER,
    log:
        "logs/fetch_encoder.log",
    params:
        origin=settings(lambda: plan.encoder),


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
    shell:
        "job fetch_bleu_tokenizer {log} --pieces {params.pieces:q} --output {output}"


rule fetch_archive:
    output:
        paths.ARCHIVE,
    log:
        "logs/fetch_archive/{sha256}.log",
    conda:
        CORE
    params:
        url=planned(jobs.archive_url),
    shell:
        "job fetch_archive {log} --url {params.url:q} --sha256 {wildcards.sha256} --output {output}"


rule segments:
    input:
        HISTORY,
        archive=planned(jobs.archive),
    output:
        paths.SEGMENTS,
    log:
        "logs/segments/{dataset}/{direction}.log",
    conda:
        CORE
    params:
        parallel=settings(jobs.parallel),
        version=version("segments"),
    shell:
        "job segments {log} --parallel {params.parallel:q} --archive {input.archive} --output {output}"
