<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE PubmedArticleSet PUBLIC "-//NLM//DTD PubMedArticle, 1st January 2025//EN" "pubmed_250101.dtd">
<PubmedArticleSet>
<PubmedArticle>
  <MedlineCitation Status="MEDLINE" Owner="NLM">
    <PMID Version="2">101</PMID>
    <Article>
      <Journal>
        <JournalIssue><PubDate><Year>2021</Year><Month>Mar</Month><Day>09</Day></PubDate></JournalIssue>
        <Title>Journal of Examples</Title>
      </Journal>
      <ArticleTitle><i>E. coli</i> sepsis and CD4<sup>+</sup> counts.</ArticleTitle>
      <Abstract>
        <AbstractText Label="METHODS">We measured <mml:math xmlns:mml="http://www.w3.org/1998/Math/MathML">
          <mml:semantics>
            <mml:msub><mml:mi>O</mml:mi> <mml:mn>2</mml:mn></mml:msub>
            <mml:annotation encoding="TeX">O_2</mml:annotation>
          </mml:semantics>
        </mml:math> uptake.</AbstractText>
        <AbstractText Label="RESULTS">TNF-α fell (p &lt; 0.05).</AbstractText>
        <CopyrightInformation>Not part of the text.</CopyrightInformation>
      </Abstract>
      <AuthorList>
        <Author><LastName>Surname</LastName><ForeName>Given</ForeName><Initials>G</Initials></Author>
        <Author><CollectiveName>Example Study Group</CollectiveName></Author>
      </AuthorList>
      <Language>eng</Language>
      <PublicationTypeList><PublicationType>Journal Article</PublicationType></PublicationTypeList>
    </Article>
    <CommentsCorrectionsList><CommentsCorrections><PMID Version="1">999</PMID></CommentsCorrections></CommentsCorrectionsList>
    <MeshHeadingList>
      <MeshHeading><DescriptorName>Sepsis</DescriptorName><QualifierName>blood</QualifierName></MeshHeading>
    </MeshHeadingList>
  </MedlineCitation>
  <PubmedData>
    <ArticleIdList><ArticleId IdType="doi">10.0000/example.101</ArticleId></ArticleIdList>
    <ReferenceList>
      <Reference><ArticleIdList><ArticleId IdType="pmc">PMC9</ArticleId></ArticleIdList></Reference>
    </ReferenceList>
  </PubmedData>
</PubmedArticle>
<PubmedArticle>
  <MedlineCitation>
    <PMID Version="1">102</PMID>
    <Article>
      <Journal><JournalIssue><PubDate><MedlineDate>1998 Dec-1999 Jan</MedlineDate></PubDate></JournalIssue></Journal>
      <ArticleTitle/>
      <VernacularTitle>Fièvre chez l'enfant.</VernacularTitle>
    </Article>
  </MedlineCitation>
</PubmedArticle>
<PubmedBookArticle>
  <BookDocument>
    <PMID Version="1">103</PMID>
    <Book><BookTitle>Example Reviews</BookTitle><PubDate><Year>1993</Year></PubDate></Book>
    <ArticleTitle>Gout</ArticleTitle>
    <Abstract><AbstractText>Gout inflames joints.</AbstractText></Abstract>
  </BookDocument>
</PubmedBookArticle>
<DeleteCitation><PMID Version="1">102</PMID><PMID Version="1">555</PMID></DeleteCitation>
</PubmedArticleSet>
