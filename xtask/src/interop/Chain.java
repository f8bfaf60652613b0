import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.GeneralSecurityException;
import java.security.cert.CertPathValidator;
import java.security.cert.CertPathValidatorException;
import java.security.cert.CertificateFactory;
import java.security.cert.PKIXParameters;
import java.security.cert.TrustAnchor;
import java.security.cert.X509Certificate;
import java.util.List;
import java.util.Set;

/**
 * Validates a chain that hbs has made. As a program it takes the folder, and uses only the JDK's own
 * provider, which knows HSS from version 21 on.
 */
final class Chain {
    private Chain() {}

    public static void main(String[] args) throws IOException, GeneralSecurityException {
        validate(Path.of(args[0]), "ours-leaf.crt", "SUN");
    }

    /** Returns the leaf. The provider must accept its chain, and reject it with an altered signature. */
    static X509Certificate validate(Path folder, String leafName, String provider)
            throws IOException, GeneralSecurityException {
        var factory = CertificateFactory.getInstance("X.509", provider);
        X509Certificate root = parse(factory, Files.readAllBytes(folder.resolve("ours-root.crt")));
        X509Certificate ca = parse(factory, Files.readAllBytes(folder.resolve("ours-ca.crt")));
        X509Certificate leaf = parse(factory, Files.readAllBytes(folder.resolve(leafName)));
        root.verify(root.getPublicKey(), provider);

        var parameters = new PKIXParameters(Set.of(new TrustAnchor(root, null)));
        parameters.setRevocationEnabled(false);
        var validator = CertPathValidator.getInstance("PKIX", provider);
        validator.validate(factory.generateCertPath(List.of(leaf, ca)), parameters);

        byte[] altered = leaf.getEncoded();
        altered[altered.length - 1] ^= 1;
        try {
            validator.validate(factory.generateCertPath(List.of(parse(factory, altered), ca)), parameters);
        } catch (CertPathValidatorException expected) {
            return leaf;
        }
        throw new GeneralSecurityException(provider + " accepts an altered certificate");
    }

    private static X509Certificate parse(CertificateFactory factory, byte[] file)
            throws GeneralSecurityException {
        return (X509Certificate) factory.generateCertificate(new ByteArrayInputStream(file));
    }
}
