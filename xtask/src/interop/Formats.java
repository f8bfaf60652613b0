import java.io.IOException;
import java.math.BigInteger;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.GeneralSecurityException;
import java.security.KeyPair;
import java.security.KeyPairGenerator;
import java.security.Security;
import java.security.cert.X509Certificate;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Date;
import java.util.List;
import org.bouncycastle.asn1.ASN1Encoding;
import org.bouncycastle.asn1.nist.NISTObjectIdentifiers;
import org.bouncycastle.asn1.x500.X500Name;
import org.bouncycastle.asn1.x509.AlgorithmIdentifier;
import org.bouncycastle.asn1.x509.BasicConstraints;
import org.bouncycastle.asn1.x509.Extension;
import org.bouncycastle.asn1.x509.KeyUsage;
import org.bouncycastle.cert.X509CertificateHolder;
import org.bouncycastle.cert.jcajce.JcaX509v3CertificateBuilder;
import org.bouncycastle.cms.CMSProcessableByteArray;
import org.bouncycastle.cms.CMSSignedData;
import org.bouncycastle.cms.CMSSignedDataGenerator;
import org.bouncycastle.cms.CMSSignerDigestMismatchException;
import org.bouncycastle.cms.SignerInformation;
import org.bouncycastle.cms.jcajce.JcaSignerInfoGeneratorBuilder;
import org.bouncycastle.cms.jcajce.JcaSimpleSignerInfoVerifierBuilder;
import org.bouncycastle.jce.provider.BouncyCastleProvider;
import org.bouncycastle.openssl.PEMParser;
import org.bouncycastle.openssl.jcajce.JcaPEMWriter;
import org.bouncycastle.operator.ContentSigner;
import org.bouncycastle.operator.OperatorCreationException;
import org.bouncycastle.operator.jcajce.JcaContentSignerBuilder;
import org.bouncycastle.operator.jcajce.JcaContentVerifierProviderBuilder;
import org.bouncycastle.operator.jcajce.JcaDigestCalculatorProviderBuilder;
import org.bouncycastle.pkcs.PKCS10CertificationRequest;
import org.bouncycastle.pkcs.jcajce.JcaPKCS10CertificationRequestBuilder;
import org.bouncycastle.util.CollectionStore;

/**
 * Bouncy Castle's side of the exchange of certificates, requests and CMS files.
 *
 * <p>"make FOLDER SET SET SET" writes a root, an intermediate and a leaf with keys of those sets,
 * each with a request, and the leaf's signatures of "message" in several forms. It also writes an
 * ECDSA key. "check FOLDER" validates the files that hbs has made there.
 */
final class Formats {
    private static final String BC = BouncyCastleProvider.PROVIDER_NAME;
    /** From the root down. */
    private static final List<String> ROLES = List.of("root", "ca", "leaf");

    private final Path folder;
    private final byte[] message;

    private Formats(Path folder) throws IOException {
        this.folder = folder;
        this.message = Files.readAllBytes(folder.resolve("message"));
    }

    public static void main(String[] args) throws Exception {
        Security.addProvider(new BouncyCastleProvider());
        Formats formats = new Formats(Path.of(args[1]));
        switch (args[0]) {
            case "make" -> formats.make(List.of(args).subList(2, args.length));
            case "check" -> formats.check();
            default -> throw new IllegalArgumentException(args[0]);
        }
    }

    /** A key pair with its name and its parameter set. */
    private record Holder(X500Name name, String set, KeyPair keys) {
        ContentSigner signer() throws OperatorCreationException {
            return new JcaContentSignerBuilder(Peer.algorithm(set)).setProvider(BC).build(keys.getPrivate());
        }

        /** CMS hashes the content as the tree hashes (RFC 9708, section 5). */
        AlgorithmIdentifier digest() {
            return new AlgorithmIdentifier(
                    set.contains("SHAKE") ? NISTObjectIdentifiers.id_shake256 : NISTObjectIdentifiers.id_sha256);
        }
    }

    private void make(List<String> sets) throws Exception {
        List<X509CertificateHolder> certificates = new ArrayList<>();
        Holder last = null;
        for (int level = 0; level < ROLES.size(); level++) {
            String role = ROLES.get(level);
            String set = sets.get(level);
            var holder = new Holder(new X500Name("O=Bouncy Castle,CN=" + role), set, Peer.generate(set));
            var certificate = certify(last == null ? holder : last, holder, !role.equals("leaf"));
            var request = new JcaPKCS10CertificationRequestBuilder(holder.name(), holder.keys().getPublic());
            writePem("theirs-" + role + ".crt", certificate);
            writePem("theirs-" + role + ".csr", request.build(holder.signer()));
            certificates.add(certificate);
            last = holder;
        }

        CMSSignedData attributes = sign(last, certificates, true, false);
        Files.write(folder.resolve("theirs-attributes.p7s"), attributes.getEncoded(ASN1Encoding.DER));
        Files.write(folder.resolve("theirs-ber.p7s"), attributes.getEncoded(ASN1Encoding.BER));
        writePem("theirs-pem.p7s", attributes.toASN1Structure());
        Files.write(folder.resolve("theirs-direct.p7s"), sign(last, certificates, false, false).getEncoded());
        Files.write(folder.resolve("theirs-attached.p7s"), sign(last, certificates, true, true).getEncoded());

        writePem("ecdsa.pub", KeyPairGenerator.getInstance("EC").generateKeyPair().getPublic());
    }

    private static X509CertificateHolder certify(Holder issuer, Holder subject, boolean isAuthority)
            throws IOException, OperatorCreationException {
        Instant now = Instant.now();
        int usage = isAuthority ? KeyUsage.keyCertSign : KeyUsage.digitalSignature;
        return new JcaX509v3CertificateBuilder(
                        issuer.name(),
                        BigInteger.valueOf(System.nanoTime()).abs(),
                        Date.from(now.minus(Duration.ofDays(1))),
                        Date.from(now.plus(Duration.ofDays(1))),
                        subject.name(),
                        subject.keys().getPublic())
                .addExtension(Extension.basicConstraints, true, new BasicConstraints(isAuthority))
                .addExtension(Extension.keyUsage, true, new KeyUsage(usage))
                .build(issuer.signer());
    }

    private CMSSignedData sign(
            Holder leaf, List<X509CertificateHolder> certificates, boolean hasAttributes, boolean isAttached)
            throws Exception {
        var digests = new JcaDigestCalculatorProviderBuilder().setProvider(BC).build();
        var generator = new CMSSignedDataGenerator();
        generator.addSignerInfoGenerator(new JcaSignerInfoGeneratorBuilder(digests)
                .setContentDigest(leaf.digest())
                .setDirectSignature(!hasAttributes)
                .build(leaf.signer(), certificates.get(certificates.size() - 1)));
        generator.addCertificates(new CollectionStore<>(certificates));
        return generator.generate(new CMSProcessableByteArray(message), isAttached);
    }

    private void check() throws Exception {
        X509Certificate leaf = Chain.validate(folder, "ours-leaf.crt", BC);
        Chain.validate(folder, "ours-ecdsa.crt", BC);
        for (String role : ROLES) {
            var request = (PKCS10CertificationRequest) readPem("ours-" + role + ".csr");
            var verifiers = new JcaContentVerifierProviderBuilder().setProvider(BC);
            require(request.isSignatureValid(verifiers.build(request.getSubjectPublicKeyInfo())),
                    "our request for the " + role + " is rejected");
        }
        require(verifies(leaf, message), "our CMS file is rejected");
        require(!verifies(leaf, new byte[1]), "our CMS file is accepted for another message");
    }

    private boolean verifies(X509Certificate leaf, byte[] content) throws Exception {
        var file = new CMSSignedData(
                new CMSProcessableByteArray(content), Files.readAllBytes(folder.resolve("ours.p7s")));
        SignerInformation signer = file.getSignerInfos().iterator().next();
        var certificate = new X509CertificateHolder(leaf.getEncoded());
        require(signer.getSID().match(certificate), "our CMS file names another signer");
        require(file.getCertificates().getMatches(null).contains(certificate), "it lacks the leaf");
        try {
            return signer.verify(new JcaSimpleSignerInfoVerifierBuilder().setProvider(BC).build(leaf));
        } catch (CMSSignerDigestMismatchException mismatch) {
            return false;
        }
    }

    private static void require(boolean holds, String otherwise) throws GeneralSecurityException {
        if (!holds) {
            throw new GeneralSecurityException(otherwise);
        }
    }

    private void writePem(String name, Object object) throws IOException {
        try (var writer = new JcaPEMWriter(Files.newBufferedWriter(folder.resolve(name)))) {
            writer.writeObject(object);
        }
    }

    private Object readPem(String name) throws IOException {
        try (var parser = new PEMParser(Files.newBufferedReader(folder.resolve(name)))) {
            return parser.readObject();
        }
    }
}
