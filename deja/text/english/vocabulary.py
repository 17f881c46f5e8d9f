"""What is known about words before any history is seen.

A small history cannot tell that "page" is an everyday word and "subnet" is not, since both may occur once.
"""

from __future__ import annotations

# Grammar and small talk, which are neither indexed nor searched. Accents are folded, as in `terms`.
STOP = frozenset(
    """
    a about above actually after again against ago ah all almost along already also although always am among an and
    another any anymore anyone anything anyway anywhere are aren arent around as at away be because been before being
    below beside besides between both btw but by can cannot cant could couldn couldnt did didn didnt do does doesn
    doesnt doing don done dont during each either else enough etc even ever every everything few for from further had
    hadn has hasn hasnt have haven havent having he hello her here hers herself hey hi him himself his hm hmm how
    however i id ie if im in inside instead into is isn isnt it its itself ive just kinda let lets ll many may maybe me
    might mine more most much must my myself nah neither never no nope nor not nothing now of off often oh ok okay on
    once one ones only onto or other others otherwise our ours ourselves out over own per perhaps please pls plus pretty
    probably quite rather re really same shall she should shouldn shouldnt since so some somehow someone something
    sometimes somewhere soon sorry still such sure than thank thanks that thats the their theirs them themselves then
    there theres these they this those though through thus thx till to too toward towards under unless until up upon us
    ve versus very via vs was wasn wasnt we well were weren what whatever whats when whenever where whether which while
    who whom whose why will with within without won wont would wouldn wouldnt wow wtf yeah yep yes yet you your yours
    yourself

    aber auch auf aus bei bitte das dass dem den der des dich die diese dieser doch du ein eine einem einen einer es fur
    haben hatte hatten ich ihr ist ja kann mal mich mir mit nach nein nicht noch nur oder schon sehr sich sie sind uber
    und uns viel vom von vor war warum wenn werden wie wieder wir wird wo wurde zu zum zur
    au aux avec avons ce ces cette dans de deja elle en est et il ils je la le les mais merci ne nous ou oui pas peux
    pour pourquoi quand que quel quelle qui quoi se ses sont sur tu un une vous
    al como con cual cuando del donde el ella esta este esto gracias hay las lo los muy nos otra para pero por porque
    si su sus una uno ya da dos em isso mas na nao uma voce che di gli non perche sono
    а бы был была были было в вот все вы где да для до его если есть еще же за зачем и из или к как когда ли мне мы на
    надо нас не нет но ну о он она они опять от по пожалуиста почему при с снова спасибо так там то тут ты у уже что
    чтобы это этот я
    """.split()
)

# Words that say what kind of request this is, or name the chores of any session. They say little of its subject.
GENERIC = frozenset(
    """
    able add ahead answer apply ask back bad begin best better big bit branch break bring call case cause change
    changelog changelogmd check choose clean code come command comment commit conflict continue correct current deal
    decide decision describe detail different earlier easy end error exactly example exist explain fail failure far feel
    file find fine finish first fix follow forget get give go good got great guess happen help hold idea implement issue
    keep kind know last later latest leave left like little long look lot main make matter md mean mention mind move
    need new next nice old open part pick place point possible pr previous problem proceed proper purpose push put
    question quick ready real reason rebase recall recent remember remind rest review right run say second see seem set
    show simple small solve sort sound start step stop stuff suggest suppose take talk task tell thing think third time
    today touch try turn two understand update use want way whole wonder work write wrong yesterday
    """.split()
)

# Everyday words of software work: a match on one is a hint, and it takes several to make a subject.
COMMON = frozenset(
    """
    accept access account action active actual address admin agent allow alone amount api app appear application
    approach area arg argument array attach attempt auto available average avoid backend bar base basic behavior
    behaviour behind block body bool bottom box broken bug build button byte card catch character child ci class clear
    cli click client close color colour column common compare complain complete component config configure confirm
    connect contain content context control convert copy count cover crash create custom customer daily data database
    date day db debug default define delete demo depend description design dev dialog diff dir direct directory disable
    display doc document documentation down draft draw drop edit element empty enable endpoint ensure entry env
    environment event execute exit expect export expose extra false fast faster feature field figure fill filter final
    flag flow folder force form format free fresh front frontend full function general generate git grep group grow
    handle handler hard head header helper hide high home hour icon ignore image import improve include info information
    input insert install instance interface internal invalid item job json key label large launch layout less level lib
    library limit line link list live load local locally log logic low lower manual mark match max menu merge message
    method min minute miss missing mode model modify module moment month multiple name near night normal note null
    number object option order output package page panel param parameter parent parse pass path pattern people person
    plain plan post present prevent print process prod production project prompt property provide public pull py raise
    reach read readme receive record reduce refactor reference regular reject release remain remove rename render
    replace repo report repository request require rerun reset resolve resource response result return revert root row
    rule save screen script search section select send separate server service setting setup share ship short side
    single site size skip slow source space specific split src stage standard state status stay store string structure
    style subject submit success suite summary support switch system tab table tag target team test text title tmp todo
    tool top total track true ts tsx type ui unit unknown url usage user valid validate value variable verify version
    view wait warn warning web week window word wrap year zero
    """.split()
)

# Plain English. It is rare in a history of code for lack of occasion, not because it names anything.
EVERYDAY = frozenset(
    """
    absolutely accident accidentally accord achieve across act adapt additional adjust advance advice affect afraid
    afternoon agree aim air alright alter alternative amazing annoy anybody apart apparently appropriate arrive aside
    aspect assume attention aware awesome awful background barely basically bear beat beautiful become believe belong
    benefit beyond bigger biggest blow bother bound brief bright broad bunch burn busy buy care careful carefully carry
    certain certainly chance cheap choice claim clearly clever closer cold collect combine comfortable completely
    concept concern conclusion condition confuse consider consistent constantly cool corner cost couple course crazy
    cross curious currently cut dark dead dear deep definitely degree deliver demand deserve despite determine develop
    died difference difficult directly disappear discover discuss distance double doubt due dumb early easier easily eat
    edge effect effort eight elsewhere emerge encounter enjoy enter entire entirely equal especially essential evening
    eventually everybody everyone everywhere exact excellent except excite expensive experience extend extremely eye
    face fact fair fairly fall familiar famous fancy fault favorite favourite fear fewer fight finally fit five flat
    focus forever former fortunately forward four frankly friend fully fun funny future gain gather generally gently
    glad goal gonna grab guy half hand hang happy harder hate hear heavy helpful higher history hit honest honestly hope
    hot huge hundred hurt imagine immediately impact important impossible increase indeed indicate initial initially
    intend intention interest introduce investigate involve join jump kick kill lack larger late lately lay lead learn
    least lie life lift light likely listen literally longer loose lose loud love luck mainly maintain major manage
    manner meanwhile meet mess middle million minor mistake mix morning mostly natural nearly necessary nine nobody none
    normally notice nowadays obvious obviously occur odd offer older opinion opposite ordinary original originally
    outside overall pain paper particular particularly past pay perfect perfectly perform period personal piece play
    plenty poor pop popular position possibly potential power practice prefer prepare press previously probable
    produce progress promise properly propose prove quickly quiet quietly random rare rarely realise realize reasonable
    recently recognize recommend regard relate relevant rely repeat reply represent respect reuse rid rise risk rough
    roughly round rush safe save scratch seek sense serious serve seven several shape sharp shift shortly shorter shut
    sick significant silly similar simpler simply sit situation six sleep slight slightly slowly smaller smart soft
    solid solution somebody somewhat speak special speed spend spot spread stand steady stick straight strange strong
    struggle stuck stupid succeed sudden suddenly suffer suit super surely surprise tend ten term terrible thin thousand
    throw tight tiny tired together tomorrow tonight totally tough treat trick trouble truly trust twice typical
    typically ugly unclear unfortunately unlike unusual upper useful useless usual usually various visit walk wanna warm
    waste watch weak weekend weird welcome wide wild willing win wish worry worse worst worth young
    """.split()
)

# Chinese function words. A pair of characters with one of them in it is rarely a word.
PARTICLES = frozenset("的了吗呢吧是在我你他她它们这那怎么什为和也都就又还个把被请")


def is_grammar(pair: str) -> bool:
    """Whether characters of an unspaced script are most likely grammar: Chinese particles, or hiragana."""
    return not PARTICLES.isdisjoint(pair) or "\u3040" <= pair[0] <= "\u309f"


def is_ordinary(stem: str) -> bool:
    """Whether a stem is too common, in English or in software, to name anything."""
    return stem.isdigit() or listed(stem, GENERIC) or listed(stem, COMMON) or listed(stem, EVERYDAY)


def listed(stem: str, words: frozenset[str]) -> bool:
    return stem in words or not words.isdisjoint(spellings(stem))


def spellings(stem: str) -> tuple[str, ...]:
    """How a stem's word may be listed. Stemming the lists themselves would cost every prompt 2 ms."""
    return stem, stem + "e", stem + "ion", stem + "ly", stem + "ment", stem + "able", stem + "en", stem + stem[-1:]
