# The addresses are those that the publishers' own code and pages give. None was reachable to test.
# A release takes each field that it lacks from its family. `copies` are other addresses, tried in
# turn, and may have `files` of their own. `checksums` name files as they are downloaded, or as they
# come out of an archive.
#
# `recorded` lists outputs that the models' users have printed, for `elmo-hf verify`. None has been
# compared with its model. The `calls` are sentences that were embedded in turn, with the state
# carried from one to the next. The `values` measure a `layer` of the last call, which is a number,
# `average` or `each`:
#   sum       all its numbers added up
#   start     the first numbers of the `word` at that position, counted from 0
#   distance  the cosine distance of that word from the one in its place in the first call

- publisher: Allen Institute for AI
  address: https://s3-us-west-2.amazonaws.com/allennlp/models/elmo/
  language: en
  license: unknown
  terms: &allenai None were found for the weights. The code that made them is under Apache-2.0.
  citation: &peters >-
    Peters, Neumann, Iyyer, Gardner, Clark, Lee and Zettlemoyer. 2018.
    Deep contextualized word representations. NAACL.
  releases:
    small:
      description: 2x1024/128, on the 1 Billion Word corpus
      files:
        - 2x1024_128_2048cnn_1xhighway/elmo_2x1024_128_2048cnn_1xhighway_options.json
        - 2x1024_128_2048cnn_1xhighway/elmo_2x1024_128_2048cnn_1xhighway_weights.hdf5
      recorded:  # its test asks for "I saw a cat", and the library puts that in lower case
        - source: &magnitude plasticityai/magnitude, tests/tests.py
          calls: [i saw a cat]
          measure: start
          layer: 0
          values: [-0.12764566]
        - source: *magnitude
          calls: [i saw a cat]
          measure: start
          layer: 0
          word: 3
          values: [-0.582507]
    medium:
      description: 2x2048/256, on the 1 Billion Word corpus
      files:
        - 2x2048_256_2048cnn_1xhighway/elmo_2x2048_256_2048cnn_1xhighway_options.json
        - 2x2048_256_2048cnn_1xhighway/elmo_2x2048_256_2048cnn_1xhighway_weights.hdf5
    original:
      description: 2x4096/512, the paper's model
      files:
        - 2x4096_512_2048cnn_2xhighway/elmo_2x4096_512_2048cnn_2xhighway_options.json
        - 2x4096_512_2048cnn_2xhighway/elmo_2x4096_512_2048cnn_2xhighway_weights.hdf5
      recorded:
        - source: AllenNLP's guide to ELMo
          calls: [I ate an apple for breakfast, I ate a carrot for breakfast]
          measure: distance
          layer: 2
          word: 3
          values: [0.18020617961883545]
          tolerance: 0.0002
        - source: &allennlp allenai/allennlp, issue 2371
          calls: [1 mxn to usd]
          measure: sum
          layer: average
          values: [-35.2547]
          tolerance: 0.01
        - source: *allennlp
          calls: [1 mxn to usd, 1 mxn to usd]
          measure: sum
          layer: average
          values: [-32.5144]
          tolerance: 0.01
    original-5.5b:
      description: 2x4096/512, on Wikipedia and news
      files:
        - 2x4096_512_2048cnn_2xhighway_5.5B/elmo_2x4096_512_2048cnn_2xhighway_5.5B_options.json
        - 2x4096_512_2048cnn_2xhighway_5.5B/elmo_2x4096_512_2048cnn_2xhighway_5.5B_weights.hdf5
    original-5.5b-lm:
      description: The same with its softmax, for scoring and further training
      files:
        - 2x4096_512_2048cnn_2xhighway_5.5B/elmo_2x4096_512_2048cnn_2xhighway_5.5B_options.json
        - 2x4096_512_2048cnn_2xhighway_5.5B/elmo_2x4096_512_2048cnn_2xhighway_5.5B_weights.hdf5
        - 2x4096_512_2048cnn_2xhighway_5.5B/elmo_2x4096_512_2048cnn_2xhighway_5.5B_softmax_weights.hdf5
        - 2x4096_512_2048cnn_2xhighway_5.5B/tf_checkpoint/vocab-enwiki-news-500000.txt
    pubmed:
      description: 2x4096/512, on PubMed; contributed
      files:
        - contributed/pubmed/elmo_2x4096_512_2048cnn_2xhighway_options.json
        - contributed/pubmed/elmo_2x4096_512_2048cnn_2xhighway_weights_PubMed_only.hdf5
    portuguese:
      description: Portuguese, on Wikipedia; contributed
      language: pt
      files: [contributed/pt/wikipedia/options.json, contributed/pt/wikipedia/elmo_pt_weights.hdf5]
      copies:  # where it was until March 2020
        - files: [contributed/pt/elmo_pt_options.json, contributed/pt/elmo_pt_weights.hdf5]
    portuguese-brwac:
      description: Portuguese, on the brWaC corpus of Brazilian web pages; contributed
      language: pt
      files: [contributed/pt/brwac/options.json, contributed/pt/brwac/elmo_pt_weights_dgx1.hdf5]

- publisher: Allen Institute for AI
  address: https://storage.googleapis.com/allennlp-public-models/
  language: en
  license: unknown
  terms: *allenai
  citation: *peters
  releases:
    ner:
      description: AllenNLP's named-entity tagger, trained on CoNLL-2003
      files: [ner-elmo.2021-02-12.tar.gz]
    bidaf:
      description: AllenNLP's question answerer, trained on SQuAD 1.1; never run by us
      files: [bidaf-elmo.2021-02-11.tar.gz]
      copies:  # AllenAI's own, which holds the files of an archive
        - address: https://huggingface.co/allenai/bidaf-elmo/resolve/main/
          files: [config.json, weights.th, vocabulary/tokens.txt]

- publisher: Philip May and T-Systems on site services GmbH
  address: https://github.com/t-systems-on-site-services-gmbh/german-elmo-model/releases/download/files_1/
  language: de
  license: bsd-2-clause
  terms: The repository that releases the weights is under the BSD 2-Clause licence.
  citation: May. 2019. German ELMo Model.
  releases:
    german:
      description: German, on Wikipedia's articles and comments
      files: [options.json, weights.hdf5]
      checksums:  # the publisher's
        options.json: md5:da99676f2fe2838ff2663a6d9bad97dd
        weights.hdf5: md5:f3ab3a68caae6d42bac47c230b3a65bf

- publisher: Rostlab
  address: https://rostlab.org/~deepppi/
  language: null
  license: unknown
  terms: None were found for the weights. The seqvec package is under the MIT licence.
  citation: >-
    Heinzinger, Elnaggar, Wang, Dallago, Nechaev, Matthes and Rost. 2019. Modeling aspects of the
    language of life through transfer-learning protein sequences. BMC Bioinformatics 20, 723.
  split: characters
  releases:
    seqvec:
      description: Proteins, on UniRef50; each residue is a word
      files: [seqvec.zip]
      copies:  # from labstructbioinf/rossmann-toolbox, as the publisher's address is reported dead
        - https://lbs.cent.uw.edu.pl/static/files/
        - https://web.archive.org/web/20220324054637id_/https://rostlab.org/~deepppi/
      checksums:  # Kipoi's
        weights.hdf5: md5:0249d59249a50b43b79f641ff2ba7e88
        options.json: md5:cede355187778de3ac302a83c761f5f9
      recorded:
        - source: &bio_embeddings sacdallago/bio_embeddings, test-data/reference-embeddings/seqvec.npz
          calls: [P R O T E I N]
          measure: sum
          layer: each
          values: [14.3367, -6.1353, -9.6852]
          tolerance: 0.01
        - source: *bio_embeddings
          calls: [P R O T E I N]
          measure: start
          layer: each
          word: 6
          values: [-0.004988, 0.046488, -0.023417, 0.004270, -0.131323, -0.061212]
        - source: *bio_embeddings
          calls: [S E Q W E N C E]
          measure: sum
          layer: each
          values: [-1.2114, -2.3110, -11.7502]
          tolerance: 0.01
        - source: *bio_embeddings
          calls: [S E Q W E N C E]
          measure: start
          layer: each
          word: 7
          values: [-0.024072, -0.001831, 0.164543, -0.042786, 0.021187, -0.089185]

- publisher: HIT-SCIR, through the NLPL vectors repository
  address: http://vectors.nlpl.eu/repository/11/
  license: unknown
  terms: None were found for the weights. ELMoForManyLangs is under the MIT licence.
  citation: >-
    Che, Liu, Wang, Zheng and Liu. 2018. Towards better UD parsing: deep contextualized word
    embeddings, ensemble, and treebank concatenation. CoNLL shared task.
    Fares, Kutuzov, Oepen and Velldal. 2017. Word vectors, reuse, and replicability: towards a
    community repository of large-text resources. NoDaLiDa.
  releases:
    manylangs-ar: {language: ar, files: [136.zip], description: "ELMoForManyLangs, Arabic"}
    manylangs-bg: {language: bg, files: [137.zip], description: "ELMoForManyLangs, Bulgarian"}
    manylangs-ca: {language: ca, files: [138.zip], description: "ELMoForManyLangs, Catalan"}
    manylangs-cs: {language: cs, files: [139.zip], description: "ELMoForManyLangs, Czech"}
    manylangs-cu: {language: cu, files: [140.zip], description: "ELMoForManyLangs, Old Church Slavonic"}
    manylangs-da: {language: da, files: [141.zip], description: "ELMoForManyLangs, Danish"}
    manylangs-de: {language: de, files: [142.zip], description: "ELMoForManyLangs, German"}
    manylangs-el: {language: el, files: [143.zip], description: "ELMoForManyLangs, Greek"}
    manylangs-en: {language: en, files: [144.zip], description: "ELMoForManyLangs, English"}
    manylangs-es: {language: es, files: [145.zip], description: "ELMoForManyLangs, Spanish"}
    manylangs-et: {language: et, files: [146.zip], description: "ELMoForManyLangs, Estonian"}
    manylangs-eu: {language: eu, files: [147.zip], description: "ELMoForManyLangs, Basque"}
    manylangs-fa: {language: fa, files: [148.zip], description: "ELMoForManyLangs, Persian"}
    manylangs-fi: {language: fi, files: [149.zip], description: "ELMoForManyLangs, Finnish"}
    manylangs-fr: {language: fr, files: [150.zip], description: "ELMoForManyLangs, French"}
    manylangs-ga: {language: ga, files: [151.zip], description: "ELMoForManyLangs, Irish"}
    manylangs-gl: {language: gl, files: [152.zip], description: "ELMoForManyLangs, Galician"}
    manylangs-grc: {language: grc, files: [153.zip], description: "ELMoForManyLangs, Ancient Greek"}
    manylangs-he: {language: he, files: [154.zip], description: "ELMoForManyLangs, Hebrew"}
    manylangs-hi: {language: hi, files: [155.zip], description: "ELMoForManyLangs, Hindi"}
    manylangs-hr: {language: hr, files: [156.zip], description: "ELMoForManyLangs, Croatian"}
    manylangs-hu: {language: hu, files: [157.zip], description: "ELMoForManyLangs, Hungarian"}
    manylangs-id: {language: id, files: [158.zip], description: "ELMoForManyLangs, Indonesian"}
    manylangs-it: {language: it, files: [159.zip], description: "ELMoForManyLangs, Italian"}
    manylangs-ja:
      language: ja
      files: [160.zip]
      description: ELMoForManyLangs, Japanese
      recorded:
        - source: HIT-SCIR/ELMoForManyLangs, issue 30
          calls: [今]
          measure: start
          layer: average
          values: [-0.23187001, -0.09699917, 0.46900252]
    manylangs-ko: {language: ko, files: [161.zip], description: "ELMoForManyLangs, Korean"}
    manylangs-la: {language: la, files: [162.zip], description: "ELMoForManyLangs, Latin"}
    manylangs-lv: {language: lv, files: [163.zip], description: "ELMoForManyLangs, Latvian"}
    manylangs-nl: {language: nl, files: [164.zip], description: "ELMoForManyLangs, Dutch"}
    manylangs-nb: {language: nb, files: [165.zip], description: "ELMoForManyLangs, Norwegian Bokmål"}
    manylangs-nn: {language: nn, files: [166.zip], description: "ELMoForManyLangs, Norwegian Nynorsk"}
    manylangs-pl: {language: pl, files: [167.zip], description: "ELMoForManyLangs, Polish"}
    manylangs-pt: {language: pt, files: [168.zip], description: "ELMoForManyLangs, Portuguese"}
    manylangs-ro: {language: ro, files: [169.zip], description: "ELMoForManyLangs, Romanian"}
    manylangs-ru: {language: ru, files: [170.zip], description: "ELMoForManyLangs, Russian"}
    manylangs-sk: {language: sk, files: [171.zip], description: "ELMoForManyLangs, Slovak"}
    manylangs-sl: {language: sl, files: [172.zip], description: "ELMoForManyLangs, Slovene"}
    manylangs-sv: {language: sv, files: [173.zip], description: "ELMoForManyLangs, Swedish"}
    manylangs-tr: {language: tr, files: [174.zip], description: "ELMoForManyLangs, Turkish"}
    manylangs-ug: {language: ug, files: [175.zip], description: "ELMoForManyLangs, Uyghur"}
    manylangs-uk: {language: uk, files: [176.zip], description: "ELMoForManyLangs, Ukrainian"}
    manylangs-ur: {language: ur, files: [177.zip], description: "ELMoForManyLangs, Urdu"}
    manylangs-vi: {language: vi, files: [178.zip], description: "ELMoForManyLangs, Vietnamese"}
    manylangs-zh: {language: zh, files: [179.zip], description: "ELMoForManyLangs, Chinese"}
