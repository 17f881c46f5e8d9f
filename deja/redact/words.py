"""The plain words that decide whether `the password is X` tells a password."""

FOREIGN = (
    *"passwort kennwort contraseña contrasena senha wachtwoord hasło lösenord şifre".split(),
    *"пароль 密码 密碼 口令 パスワード 비밀번호".split(),
    "mot de passe",
)

# Passwords even where any other plain word would be taken for part of the sentence.
FAVOURITES = frozenset(
    """letmein changeme changeit qwerty qwertyuiop swordfish iloveyou opensesame trustno hunter monkey dragon
    sunshine princess football baseball welcome toor admin root guest postgres raspberry vagrant minioadmin foobar
    foobared mypassword mysecretpassword supersecret topsecret abracadabra""".split()
)

# A run of words with one of these in it is a sentence, not a passphrase.
GRAMMAR = frozenset(
    """a about above across after again against all almost already also always an and another any anymore anything
    anyway anywhere are around as at back be because been before behind below between both but by can cannot could
    did do does down during each either else elsewhere enough even ever every everything everywhere for from had has
    have her here him his how however if in indeed inside instead into is it its just later least less like may
    maybe me might mine more most much must my neither never no none nor not nothing now of off often on once one
    only onto or other our ours out outside over per perhaps please quite rather same shall should since so some
    someone something sometimes somewhere soon still such than that the their theirs them then there these they this
    those though through to today tomorrow too twice under unless until up upon us very via was we well were what
    whatever when whenever where whether which while who why will with within without would yes yesterday yet you
    your yours""".split()
)

# What is said about passwords, and what stands beside them in declarations. Regular inflections need no entry.
VOCABULARY = frozenset(
    """absent access account allow alphanumeric api app arg args argument array ascii ask async auth avoid await bad
    bcrypt binary blank bogus bool boolean broken buffer bug built byte bytes case change char character characters
    check chosen clear cleartext column come common complex config configuration confirm connect constant contain
    correct critical current custom data database def default depends description dict different disable done dummy
    dynamic easy eight email empty enable ensure entry env equal error example exist expect expires fail failure
    fake false field fields file fine fix flag flags flow fn forbidden forgotten form format fresh frozen func
    function garbage get gets give given global gone good great handle hard hardcode hash header held help hex
    hidden hint id identical immutable include incomplete incorrect input insecure int integer internal invalid
    issue keep kept key known label large leak left legit length let limit list live local log login long longer
    lost lowercase made make manager manual map match matches max maximum meant min minimum mismatch missing mode
    model name need needs new next normal null nullable number numeric obj object obsolete obvious ok okay old
    opaque open option optional options overkill overridden overwritten param parameter params part pass passphrase
    passwd password passwords pending pin plain plaintext policy present pretty prevent private problem prompt
    prompts property protect public put pw pwd random raw read ready real request require reset rest result return
    returns right run safe salt scrypt secret secure see seen self send sent server service set setting short
    shorter shown similar simple small stale standard static stdin stolen store str string strong stronger stuck
    support sure taken takes temporary test text thing token trivial true try two type undefined unique unknown
    unsafe unset update uppercase use user username uses using val valid validate value var varchar variable verify
    void weak weird work works working worse written wrong falsch richtig korrekt leer abgelaufen ungültig
    erforderlich nicht incorrecta correcta obligatoria obligatorio requis expiré invalide inválida incorreta
    obrigatória errata onjuist неверный неправильный обязателен""".split()
)

# What people answer, in a word, when they do not give the password that they were asked for.
REPLIES = frozenset(
    """abort ahead cancel continue dunno exit forget forgot generate go guess halt hello hmm huh idk ignore look lgtm
    nah nevermind nvm oops pause proceed quit resume retry skip sorry stop thank thanks think thx undo unsure wait
    yup nein non oui sim danke merci gracias weiter""".split()
)
